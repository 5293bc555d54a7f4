# @package _global_
# What `textcnn train FILE` uses. docs/recipe.md gives the reason for each part.
defaults:
  - override /vectors: by_script
  - override /model: recommended
  - override /optimizer: recommended
  - override /schedule: recommended
