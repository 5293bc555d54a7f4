defaults:
  - auto
  - _self_

name: one_hot
max_words: 5000 # Each is a dimension.
