# @package trainer
# A group apart from `trainer`, so that trainer=ddp keeps a recipe's schedule.
max_epochs: 25
patience: auto # Epochs without a better validation score before stopping: 5, or 3 for Zhang's networks. null runs them all.
batch_size: 50
epoch_steps: null # Makes an epoch this many batches, whatever the number of rows.
balanced_batches: false # Draws the classes equally often.
class_weights: none # Or balanced: rare classes count as much as common ones.
init: default # Or gaussian, for a char-CNN.
