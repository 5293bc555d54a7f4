# @package trainer
defaults:
  - default
  - _self_

max_epochs: null
patience: null
keep_last: true # Under a decaying rate the last epoch is the best, whatever a few validation rows say.
word_dropout: 0.06
filler: auto
adversarial: 0.085
refit: true
