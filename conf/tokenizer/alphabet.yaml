defaults:
  - auto
  - _self_

name: alphabet
