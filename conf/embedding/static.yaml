defaults:
  - auto
  - _self_

name: static
