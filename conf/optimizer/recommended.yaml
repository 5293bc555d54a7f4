defaults:
  - adam
  - _self_

lr: 0.0025
decay: auto # true, unless you choose a scheduler.
