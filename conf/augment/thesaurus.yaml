# Synonym replacement, as in Zhang, Zhao and LeCun (2015).
name: thesaurus
copies: 1
every_epoch: false
p: 0.5
q: 0.5
thesauri:
  # LibreOffice's MyThes, built from Princeton's WordNet.
  - path: thesaurus_en/th_en_US_v2.dat
    url: https://raw.githubusercontent.com/LibreOffice/dictionaries/f2ff99058268502bdcf4cad25c1ca2935ad8aa7d/en/th_en_US_v2.dat
    checksum: sha256:8a3e4637450b7277428da248f0a604b5c92942bc30507220c051181462340f39
  # Tongyici Cilin: Mei Jiaju et al., 1983, extended by the HIT IR Lab.
  - path: thesaurus_zh/cilin.txt
    url: https://raw.githubusercontent.com/yaleimeng/Final_word_Similarity/3de71363529537daaabaf885a84d74f1a6f1bffa/cilin/V1/cilin.txt
    checksum: sha256:4ac54337c848660e2bce8bb7890a354361ad95d3465fee865414a155d745f0c0
