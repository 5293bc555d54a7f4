defaults:
  - adam
  - _self_

lr: 0.002
decay: auto # true, unless you choose a scheduler.
