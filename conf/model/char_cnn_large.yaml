defaults:
  - char_cnn_small
  - _self_

name: char_cnn_large
features: 1024
dense: [2048, 2048]
gaussian_std: 0.02
