# Movie review sentences. Pang and Lee, 2005.
name: mr
encoding: cp1252
pattern: '(?P<text>.*)'
files:
  - path: mr/rt-polarity.pos
    label: positive
    url: https://raw.githubusercontent.com/yoonkim/CNN_sentence/23e0e1f7355705bb083043fda05c031b15acb38c/rt-polarity.pos
    checksum: sha256:2da124ec187a9d5a29c9f04e91c540e02baed5af8868f550a26bd6fd4dbf8bf0
  - path: mr/rt-polarity.neg
    label: negative
    url: https://raw.githubusercontent.com/yoonkim/CNN_sentence/23e0e1f7355705bb083043fda05c031b15acb38c/rt-polarity.neg
    checksum: sha256:4ace77d558c3714723843f1d65b60c01e3417b208180f0728808d76ad0eeeaca
