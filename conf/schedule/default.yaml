# @package trainer
# A group apart from `trainer`, so that trainer=ddp keeps a recipe's schedule.
max_epochs: 25 # null: by the number of rows.
patience: auto # Epochs without a better validation score before stopping: 5, or 3 for Zhang's networks. null runs them all.
batch_size: 50
epoch_steps: null # Makes an epoch this many batches, whatever the number of rows.
balanced_batches: false # Draws the classes equally often.
class_weights: none # Or balanced: rare classes count as much as common ones.
word_dropout: 0.0 # The share of training tokens that are blanked.
adversarial: 0.0 # How far each tuned vector is moved, the worst way, before each step.
refit: false # Fit again with the held-out validation rows among the training rows.
init: default # Or gaussian, for a char-CNN.
