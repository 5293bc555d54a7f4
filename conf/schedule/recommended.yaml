# @package trainer
defaults:
  - default
  - _self_

max_epochs: null
patience: null
word_dropout: 0.06
filler: auto # 0.2, or 0 for dataset.phrases.
adversarial: 0.085
refit: true
