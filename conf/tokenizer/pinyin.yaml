defaults:
  - auto
  - _self_

name: pinyin
tones: digits
letters: null
