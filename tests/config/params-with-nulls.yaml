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
  spell_unknown: null
  correct_typos: null
  subwords: null
  alphabet: paper
embedding:
  name: auto
  dim: null
  min_count: 1
  min_texts: 2
  max_words: 100000
  vocabulary: train
  lr_scale: null
  quantised: null
vectors:
  name: by_script
  path: null
  std: 0.25
  weight: 1.0
  extra_words: 60000
  language: en
  chinese_only: false
  run: true
  layers: 6
  repo: intfloat/e5-small-v2
  revision: ffb93f3bd4047442299a41ebb6fa998a38507c52
  second:
    name: roberta
    path: null
    std: 0.144
    weight: 0.6
    extra_words: 30000
    language: null
    chinese_only: false
    run: false
    layers: null
    repo: FacebookAI/roberta-base
    revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
  for_chinese:
    name: chinese
    path: null
    std: 0.144
    weight: 1.0
    extra_words: 30000
    language: zh
    chinese_only: true
    run: true
    layers: 6
    repo: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
    second:
      name: bert_chinese_run
      path: null
      std: 0.144
      weight: 1.0
      extra_words: 30000
      language: null
      chinese_only: false
      run: true
      layers: 3
      repo: google-bert/bert-base-chinese
      revision: 8f23c25b06e129b6c986331a13d8d025a92cf0ea
  for_others:
    name: any_language
    path: null
    std: 0.144
    weight: 1.0
    extra_words: 60000
    language: null
    chinese_only: false
    run: false
    layers: null
    repo: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
    second:
      name: xlm_roberta
      path: null
      std: 0.144
      weight: 1.0
      extra_words: 30000
      language: null
      chinese_only: false
      run: false
      layers: null
      repo: FacebookAI/xlm-roberta-base
      revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
model:
  name: textcnn
  length: null
  widths:
  - 1
  - 2
  - 3
  maps: 128
  padding: wide
  activation: tanh
  pooling: max
  pool_size: 5
  pool_length: 60
  dropout: 0.2
  input_dropout: 0.0
  max_norm: null
  ngrams: true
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
  lr: 0.003
  eps: 1.0e-08
  l2: 0.0
  halve_every: null
  decay: auto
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
  max_epochs: null
  patience: null
  batch_size: 50
  epoch_steps: null
  balanced_batches: false
  class_weights: none
  word_dropout: 0.06
  filler: auto
  adversarial: 0.085
  refit: true
  init: default
callbacks: {}
logger: {}
tracking:
  name: mlflow
  experiment: textcnn
  log_model: true
  send_texts: false
