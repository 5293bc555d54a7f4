# @package trainer
# A group apart from `trainer`, so that trainer=ddp keeps a recipe's schedule.
max_epochs: 25 # null: by the number of rows.
# Epochs without a better validation score before stopping; null runs them all.
patience: auto # 5, 3 for Zhang's networks, or null under optimizer.decay.
batch_size: 50
epoch_steps: null # Makes an epoch this many batches, whatever the number of rows.
balanced_batches: false # Draws the classes equally often.
class_weights: none # Or balanced: rare classes count as much as common ones.
word_dropout: 0.0 # The share of training tokens that are replaced by the unknown token.
filler: 0.0 # The share of training texts that get unrelated words after them.
adversarial: 0.0 # Adversarial training: how far each tuned vector moves along its gradient.
refit: false # Fit again with the held-out validation rows among the training rows.
init: default # Or gaussian, for a char-CNN.
