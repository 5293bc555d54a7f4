# @package _global_
# Huang and Wang (2016), "Character-level Convolutional Network for Text Classification Applied to Chinese Corpus".
defaults:
  - override /model: char_cnn_chinese
  - override /optimizer: huang
  - override /schedule: huang
