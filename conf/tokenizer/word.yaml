defaults:
  - auto
  - _self_

name: word
