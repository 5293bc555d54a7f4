# As in the code of Huang and Wang (2016).
defaults:
  - adam
  - _self_

l2: 0.01
