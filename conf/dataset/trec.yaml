# Questions in six coarse types. Li and Roth, 2002.
name: trec
encoding: latin-1
pattern: '(?P<label>[A-Z]+):\S+ (?P<text>.*)'
cased: true
files:
  - path: trec/TREC.train
    url: https://raw.githubusercontent.com/harvardnlp/sent-conv-torch/d61ded09c99c0199d8c5bca946cd65864de2b296/data/raw/TREC.train
    checksum: sha256:9e4c8bdcaffb96ed61041bd64b564183d52793a8e91d84fc3a8646885f466ec3
  - path: trec/TREC.test
    part: test
    url: https://raw.githubusercontent.com/harvardnlp/sent-conv-torch/d61ded09c99c0199d8c5bca946cd65864de2b296/data/raw/TREC.test
    checksum: sha256:033f22c028c2bbba9ca682f68ffe204dc1aa6e1cf35dd6207f2d4ca67f0d0e8e
