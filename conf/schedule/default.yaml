# @package trainer
# A group apart from `trainer`, so that trainer=ddp keeps a recipe's schedule.
max_epochs: 25
patience: auto
keep_last: false
batch_size: 50
epoch_steps: null
balanced_batches: false
class_weights: none
word_dropout: 0.0
filler: 0.0
adversarial: 0.0
refit: false
init: default
