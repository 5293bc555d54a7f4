defaults:
  - auto
  - _self_

name: rand
