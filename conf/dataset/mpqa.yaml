# Opinion polarity of short phrases. Wiebe, Wilson and Cardie, 2005.
name: mpqa
pattern: '(?P<label>\d) ?(?P<text>.*)'
classes: {"0": negative, "1": positive}
files:
  - path: mpqa/mpqa.all
    url: https://raw.githubusercontent.com/harvardnlp/sent-conv-torch/d61ded09c99c0199d8c5bca946cd65864de2b296/data/mpqa.all
    checksum: sha256:661de8a069da4b9845fc8b9ae59cc97ffe554f3018fa6bf0e640e3d626a4eaf7
