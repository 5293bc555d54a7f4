# What a pretrained embedding uses when you choose no table: the second for a dataset marked `chinese`.
defaults:
  - roberta
  - bert_chinese@for_chinese
  - _self_

name: auto
