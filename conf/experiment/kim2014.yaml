# @package _global_
# Kim (2014), "Convolutional Neural Networks for Sentence Classification".
# Recipes only choose options: a value set here would beat a later choice of group.
defaults:
  - override /tokenizer: kim
  - override /protocol: paper
  - override /optimizer: adadelta
  - override /schedule: kim
