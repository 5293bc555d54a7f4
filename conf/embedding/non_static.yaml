defaults:
  - auto
  - _self_

name: non_static
