accelerator: auto # cuda where it works. Otherwise cpu, or mps for a network that has no CPU shortcuts.
devices: 1 # Processes on each machine. They share every batch.
precision: auto # Mixed on CUDA, otherwise 32-true. Or bf16-mixed, 16-mixed.
kernels: true # The exact shortcuts for CPUs, wherever they apply.
checkpoint_seconds: 60 # A fit that ends sooner writes no checkpoint.
# These go to Lightning's Trainer, as does any other of its arguments, such as trainer.max_steps=100.
gradient_clip_val: null
accumulate_grad_batches: 1
fast_dev_run: false
