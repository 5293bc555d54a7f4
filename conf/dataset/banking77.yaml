# Banking queries in 77 intents. Casanueva et al., 2020. CC BY 4.0.
name: banking77
format: csv
columns: [text, label]
files:
  - path: banking77/train.csv
    header: true
    url: https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data/train.csv
    checksum: sha256:b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b
  - path: banking77/test.csv
    header: true
    part: test
    url: https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data/test.csv
    checksum: sha256:d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d
