# Several processes share each batch: GPUs if there are any, otherwise CPU processes.
defaults:
  - default
  - _self_

devices: 2
