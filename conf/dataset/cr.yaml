# Customer reviews of products. Hu and Liu, 2004.
name: cr
pattern: '(?P<label>\d) ?(?P<text>.*)'
classes: {"0": negative, "1": positive}
files:
  - path: cr/custrev.all
    url: https://raw.githubusercontent.com/harvardnlp/sent-conv-torch/d61ded09c99c0199d8c5bca946cd65864de2b296/data/custrev.all
    checksum: sha256:a3839a79bd3285177a07158c6104b49038a7a06ab2abe897734cde5d22e5e325
