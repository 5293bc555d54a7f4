defaults:
  - auto
  - _self_

name: kim
