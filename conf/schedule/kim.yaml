# @package trainer
# Kim runs all 25 epochs and keeps the best.
defaults:
  - default
  - _self_

patience: null
