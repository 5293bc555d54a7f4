defaults:
  - e5
  - roberta@second
  - _self_

name: english
extra_words: 60000
language: en
second:
  weight: 0.6
