defaults:
  - auto
  - _self_

name: multichannel
