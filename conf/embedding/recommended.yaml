defaults:
  - auto
  - _self_

dim: 200 # Of each table.
lr_scale: 0.25
half: true
