# Zhang, Zhao and LeCun (2015).
defaults:
  - sgd
  - _self_

halve_every: 3
