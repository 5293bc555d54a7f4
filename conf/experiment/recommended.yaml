# @package _global_
# What `textcnn train FILE` uses. docs/recipe.md gives the reason for each part.
defaults:
  - override /vectors: by_script
  - override /model: recommended
  - override /optimizer: recommended
  - override /schedule: recommended

embedding:
  min_texts: 2 # A value, and not an option, so that it holds under every choice of embedding.
vectors:
  std: 0.25 # Likewise under every choice of vectors, since trainer.adversarial is set for this scale.
