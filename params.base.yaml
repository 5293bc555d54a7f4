seed: 0
tfidf_baseline: true
output: null
dataset:
  unlabelled: null
  max_unlabelled: 20000
  name: sample
tune:
  minutes: 10
  trials: null
tokenizer:
  name: auto
  lowercase: null
  language: null
  length: null
  reverse: null
  max_characters: null
  spell_unknown: false
  correct_typos: false
  subwords: null
  alphabet: paper
embedding:
  name: auto
  dim: null
  min_count: 1
  min_texts: 1
  max_words: 100000
  vocabulary: train
  lr_scale: 1.0
  quantised: false
vectors:
  name: auto
  path: null
  std: 0.144
  weight: 1.0
  extra_words: 30000
  language: null
  chinese_only: false
  run: false
  layers: null
  repo: FacebookAI/roberta-base
  revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
  for_chinese:
    name: bert_chinese
    path: null
    std: 0.144
    weight: 1.0
    extra_words: 30000
    language: null
    chinese_only: false
    run: false
    layers: null
    repo: google-bert/bert-base-chinese
    revision: 8f23c25b06e129b6c986331a13d8d025a92cf0ea
model:
  name: textcnn
  length: null
  widths:
  - 3
  - 4
  - 5
  maps: 100
  padding: wide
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
  thesauri: []
teacher:
  name: frozen
  repo: null
  revision: main
  path: null
  prefix: ''
  max_tokens: 128
  cache: null
protocol:
  name: holdout
  test: 0.2
  validation: 0.1
  repeats: 1
  train_rows: null
  group_copies: true
  seed: 0
optimizer:
  name: adam
  lr: null
  eps: 1.0e-08
  l2: 0.0
  halve_every: null
  decay: false
scheduler:
  name: none
trainer:
  accelerator: auto
  devices: 1
  precision: auto
  kernels: true
  checkpoint_seconds: 60
  gradient_clip_val: null
  accumulate_grad_batches: 1
  fast_dev_run: false
  max_epochs: 25
  patience: auto
  keep_last: false
  batch_size: 50
  epoch_steps: null
  balanced_batches: false
  class_weights: none
  word_dropout: 0.0
  filler: 0.0
  adversarial: 0.0
  refit: false
  init: default
callbacks: {}
logger: {}
tracking:
  name: mlflow
  experiment: textcnn
  log_model: true
  send_texts: false
