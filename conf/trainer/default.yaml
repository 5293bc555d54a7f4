accelerator: auto # cuda, mps or cpu: the first that is present.
devices: 1 # Processes on each machine. They share every batch.
precision: auto # Mixed on CUDA, otherwise 32-true. Or bf16-mixed, 16-mixed.
kernels: true # The exact shortcuts for CPUs, wherever they apply.
checkpoint_seconds: 60 # A fit that ends sooner writes no checkpoint.
