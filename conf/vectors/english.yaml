defaults:
  - minilm
  - roberta@second
  - _self_

name: english
