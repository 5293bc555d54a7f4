# Huang and Wang (2016): a compact network over learned character embeddings.
defaults:
  - char_cnn_small
  - _self_

name: char_cnn_chinese
length: 1000
features: 128
layers:
  - {features: "${model.features}", kernel: 3, padding: same}
  - {features: "${model.features}", kernel: 3, padding: same}
global_max: true
dense: [100]
dropout: 0.2
