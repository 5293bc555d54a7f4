# @package trainer
# As in the code of Huang and Wang (2016).
defaults:
  - default
  - _self_

max_epochs: 20
patience: null
batch_size: 128
