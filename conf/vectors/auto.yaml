# What a pretrained embedding uses when you choose no table.
defaults:
  - roberta
  - _self_

name: auto
