seed: 0
output: null
dataset:
  name: sample
tokenizer:
  name: word
  lowercase: true
embedding:
  name: auto
  dim: 300
  min_count: 1
  max_words: 100000
vectors:
  name: auto
  path: null
  std: 0.144
  extra_words: 30000
  repo: FacebookAI/roberta-base
  revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
model:
  name: textcnn
  widths:
  - 3
  - 4
  - 5
  maps: 100
  activation: relu
  dropout: 0.5
  max_norm: 3.0
augment:
  name: none
  thesauri: []
protocol:
  name: holdout
  test: 0.2
  validation: 0.1
  group_copies: true
  seed: 0
optimizer:
  name: adam
  lr: 0.001
  eps: 1.0e-08
trainer:
  max_epochs: 25
  patience: 5
  batch_size: 50
  accelerator: auto
  devices: 1
  precision: auto
  kernels: true
  checkpoint_seconds: 60
tracking:
  name: mlflow
  experiment: textcnn
  log_model: true
  send_texts: false
