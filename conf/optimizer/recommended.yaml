defaults:
  - adam
  - _self_

lr: 0.002
decay: true
