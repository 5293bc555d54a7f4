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
tfidf_baseline: true # Also score TF-IDF with a linear SVM, on the same split.
output: null # A new folder under outputs/.

dataset: # These go with every dataset.
  unlabelled: null # A file of texts without labels, which `teacher` labels for the network. It may be the training file.
  max_unlabelled: 20000 # Of more texts than this, a sample is used.

tune: # For `textcnn tune`.
  minutes: 10 # Of searching. The last run comes on top.
  trials: null # Or stop after this many.

hydra: # textcnn makes each run's folder. Set a `dir` to have Hydra name it instead.
  run:
    dir: .
  sweep:
    dir: .
  output_subdir: null
