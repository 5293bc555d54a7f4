# @package trainer
# Zhang, Zhao and LeCun (2015). The paper's epoch for AG is 5,000 batches.
defaults:
  - default
  - _self_

max_epochs: 30
patience: null
batch_size: 128
epoch_steps: 5000
balanced_batches: true
init: gaussian
