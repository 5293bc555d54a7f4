defaults:
  - auto
  - _self_

name: basic_english
