# @package trainer
defaults:
  - default
  - _self_

max_epochs: null
patience: null
word_dropout: 0.1
filler: 0.2
adversarial: 0.06
refit: true
