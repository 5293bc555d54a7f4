defaults:
  - bert_chinese
  - _self_

name: bert_chinese_run
run: true
layers: 3
