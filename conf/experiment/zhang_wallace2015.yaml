# @package _global_
# The baseline of Zhang and Wallace (2015), "A Sensitivity Analysis of (and Practitioners' Guide to)
# Convolutional Neural Networks for Sentence Classification". Add vectors=word2vec for their table.
defaults:
  - override /tokenizer: kim
  - override /embedding: non_static
  - override /protocol: replicated
  - override /optimizer: adadelta
