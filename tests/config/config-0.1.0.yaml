dataset:
  format: lines
  pattern: ''
  columns: []
  classes: {}
  name: sample
  path: null
  validation_path: null
  test_path: null
  text: null
  label: null
  label_separator: null
  group: null
  time: null
  encoding: null
  separator: null
  header: null
  sheet: null
  subset: null
  revision: null
  files: []
  phrases: false
  cased: false
  lowercase: false
  chinese: false
tokenizer:
  name: word
  lowercase: true
  length: null
  reverse: false
  max_characters: null
  alphabet: paper
  tones: digits
  letters: false
  spell_unknown: false
embedding:
  name: rand
  dim: 16
  min_count: 1
  max_words: 100000
  lr_scale: 1.0
  quantised: false
vectors: null
model:
  name: textcnn
  widths:
  - 3
  - 4
  - 5
  maps: 8
  activation: relu
  pooling: max
  pool_size: 5
  pool_length: 60
  dropout: 0.5
  input_dropout: 0.0
  max_norm: 3.0
  ngrams: false
augment:
  name: none
  copies: 1
  p: 0.5
  q: 0.5
  thesauri: []
protocol:
  name: holdout
  test: 0.2
  validation: 0.1
  folds: 10
  repeats: 1
  train_rows: null
  group_copies: true
  final_fit: true
  seed: 0
optimizer:
  name: adam
  lr: 0.001
  eps: 1.0e-08
  rho: 0.95
  momentum: 0.9
  l2: 0.0
  halve_every: null
  decay: false
trainer:
  max_epochs: 1
  patience: 5
  batch_size: 50
  epoch_steps: null
  balanced_batches: false
  class_weights: none
  word_dropout: 0.0
  adversarial: 0.0
  refit: false
  init: default
  accelerator: auto
  devices: 1
  precision: auto
  kernels: true
  checkpoint_seconds: 60.0
tracking:
  name: none
  experiment: textcnn
  log_model: true
  send_texts: false
tune:
  minutes: 10.0
  trials: null
seed: 0
tfidf_baseline: false
output: old
