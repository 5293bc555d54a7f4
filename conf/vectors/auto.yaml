# The default for a pretrained embedding: roberta, or bert_chinese for a dataset with `chinese: true`.
defaults:
  - roberta
  - bert_chinese@for_chinese
  - _self_

name: auto
