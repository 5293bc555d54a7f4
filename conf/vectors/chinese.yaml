defaults:
  - multilingual
  - bert_chinese@second
  - _self_

name: chinese
chinese_only: true
