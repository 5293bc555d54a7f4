defaults:
  - auto
  - _self_

name: pinyin
tones: digits # ha3o. Or marks (hǎo), or none (hao).
letters: null # Letters for a char-CNN, syllables for TextCNN.
