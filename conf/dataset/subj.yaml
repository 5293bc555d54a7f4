# Subjective and objective sentences. Pang and Lee, 2004.
name: subj
encoding: cp1252
pattern: '(?P<label>\d) ?(?P<text>.*)'
classes: {"0": subjective, "1": objective}
files:
  - path: subj/subj.all
    url: https://raw.githubusercontent.com/harvardnlp/sent-conv-torch/d61ded09c99c0199d8c5bca946cd65864de2b296/data/subj.all
    checksum: sha256:f3ffbe2aa8e4f3ba3e63e46dce51613854edbca122fb3aa758b9bce047ded23c
