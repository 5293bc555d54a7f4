accelerator: auto
devices: 1
precision: auto
kernels: true
checkpoint_seconds: 60
gradient_clip_val: null
accumulate_grad_batches: 1
fast_dev_run: false
