max_epochs: 25
patience: auto # Epochs without a better validation score before stopping: 5, or 3 for Zhang's networks. null runs them all.
batch_size: 50
balanced_steps: null # Makes an epoch this many batches, drawn evenly from the classes.
class_weights: none # Or balanced: rare classes count as much as common ones.
init: default # Or gaussian, for a char-CNN.
accelerator: auto # cuda, mps or cpu: the first that is present.
devices: 1 # Processes on each machine. They share every batch.
precision: auto # Mixed on CUDA, otherwise 32-true. Or bf16-mixed, 16-mixed.
kernels: true # The exact shortcuts for CPUs, wherever they apply.
checkpoint_seconds: 60 # A fit that ends sooner writes no checkpoint.
