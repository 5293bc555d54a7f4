defaults:
  - textcnn
  - _self_

widths: [1, 2, 3]
maps: 128
activation: tanh
dropout: 0.2
max_norm: null
ngrams: true
