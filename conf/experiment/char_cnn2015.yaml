# @package _global_
# Zhang, Zhao and LeCun (2015), "Character-level Convolutional Networks for Text Classification".
defaults:
  - override /model: char_cnn_small
  - override /optimizer: zhang
  - override /schedule: zhang
