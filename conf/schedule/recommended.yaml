# @package trainer
defaults:
  - default
  - _self_

max_epochs: null
patience: null
word_dropout: 0.06
filler: auto
adversarial: 0.085
refit: true
