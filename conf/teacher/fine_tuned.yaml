# The encoder is trained on the labelled rows, once for each fit. Best on a GPU.
defaults:
  - frozen
  - _self_

name: fine_tuned
epochs: 2
lr: 1.0e-4
batch_size: 32
