defaults:
  - _self_
  - dataset: sample
  - tokenizer: auto
  - embedding: auto
  - vectors: auto
  - vectors@vectors.second: null # A table to concatenate to the first.
  - model: textcnn
  - augment: none
  - teacher: frozen
  - protocol: holdout
  - optimizer: adam
  - scheduler: none
  - trainer: default
  - schedule: default
  - callbacks: none
  - logger: none
  - tracking: mlflow
  - experiment: none
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
tfidf_baseline: true
output: null

dataset: # These go with every dataset.
  unlabelled: null
  max_unlabelled: 20000

tune:
  minutes: 10
  trials: null

hydra: # textcnn makes each run's folder. Set a `dir` to have Hydra name it instead.
  run:
    dir: .
  sweep:
    dir: .
  output_subdir: null
  job:
    name: textcnn
