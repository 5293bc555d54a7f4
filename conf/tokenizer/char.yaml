defaults:
  - auto
  - _self_

name: char
