defaults:
  - multilingual
  - bert_chinese_run@second
  - _self_

name: chinese
chinese_only: true
language: zh
