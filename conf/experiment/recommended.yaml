# @package _global_
# What `textcnn train FILE` uses. docs/recipe.md gives the reason for each part.
defaults:
  - override /vectors: by_script
  - override /model: recommended
  - override /optimizer: recommended
  - override /schedule: recommended

# These are values, and not options, so that they hold under every choice of tokenizer, embedding and vectors.
tokenizer:
  spell_unknown: auto
  correct_typos: auto
embedding:
  dim: auto # Two tables share 256 dimensions. One alone needs more than 128.
  min_texts: 2
  lr_scale: auto # The recipe's rate starts high, and would wash out what pretrained vectors know.
  quantised: true
vectors:
  std: 0.25 # trainer.adversarial is set for this scale.
