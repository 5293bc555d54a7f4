defaults:
  - adam
  - _self_

lr: 0.003
decay: auto
