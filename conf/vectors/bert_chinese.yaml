defaults:
  - file
  - _self_

name: bert_chinese
repo: google-bert/bert-base-chinese
revision: 8f23c25b06e129b6c986331a13d8d025a92cf0ea
