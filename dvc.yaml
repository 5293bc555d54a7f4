# One experiment, stage by stage. Edit conf/, never params.yaml: `configure` writes it.
stages:
  configure:
    cmd: python -m textcnn.stages configure
    deps: [conf]
    outs:
      - params.yaml: {cache: false, persist: true}

  # Hashes the local files that the config names. Later stages rerun only if one has changed.
  fingerprint:
    cmd: python -m textcnn.stages fingerprint
    always_changed: true
    deps: [params.yaml]
    outs: [outputs/dvc/fingerprint.json]

  download:
    cmd: python -m textcnn.stages download
    params: [dataset, augment.thesauri, embedding.name, vectors]
    deps:
      - outputs/dvc/fingerprint.json
      - src/textcnn/config
      - src/textcnn/data
      - src/textcnn/runtime
      - src/textcnn/vectors
      - src/textcnn/stages/download.py
    outs:
      - outputs/dvc/download

  preprocess:
    cmd: python -m textcnn.stages preprocess
    params: [dataset, tokenizer, model.name, model.length, protocol]
    deps:
      - outputs/dvc/download/dataset.json
      - src/textcnn/config
      - src/textcnn/data
      - src/textcnn/runtime
      - src/textcnn/runs/store.py
      - src/textcnn/stages/preprocess.py
    outs:
      - outputs/dvc/preprocess

  augment:
    cmd: python -m textcnn.stages augment
    params: [augment, tokenizer, model.name, model.length, seed]
    deps:
      - outputs/dvc/download/thesauri.json
      - outputs/dvc/preprocess
      - src/textcnn/config
      - src/textcnn/data
      - src/textcnn/runtime
      - src/textcnn/runs/store.py
      - src/textcnn/stages/augment.py
    outs:
      - outputs/dvc/augment

  train:
    cmd: python -m textcnn.stages train
    params: [tokenizer, embedding, vectors, model, optimizer, trainer, tracking.name, seed]
    deps:
      - outputs/dvc/download/vectors.json
      - outputs/dvc/preprocess
      - outputs/dvc/augment
      - src/textcnn/config
      - src/textcnn/data
      - src/textcnn/runtime
      - src/textcnn/vectors
      - src/textcnn/models
      - src/textcnn/training
      - src/textcnn/runs
      - src/textcnn/stages/train.py
    outs:
      - outputs/dvc/train

  evaluate:
    cmd: python -m textcnn.stages evaluate
    deps:
      - params.yaml
      - outputs/dvc/preprocess
      - outputs/dvc/train
      - src/textcnn/config
      - src/textcnn/data
      - src/textcnn/runtime
      - src/textcnn/models
      - src/textcnn/training
      - src/textcnn/evaluation
      - src/textcnn/export
      - src/textcnn/runs
      - src/textcnn/stages/evaluate.py
    outs:
      - outputs/dvc/evaluate/model
      - outputs/dvc/evaluate/config.yaml
      - outputs/dvc/evaluate/report.html
      - outputs/dvc/evaluate/predictions.csv
      - outputs/dvc/evaluate/curves.csv
      - outputs/dvc/evaluate/fits.json
    metrics:
      - outputs/dvc/evaluate/metrics.json

plots:
  - loss:
      x: epoch
      y:
        outputs/dvc/evaluate/curves.csv: [train_loss, validation_loss]
      y_label: loss
  - validation accuracy:
      x: epoch
      y:
        outputs/dvc/evaluate/curves.csv: validation_accuracy
  - confusion:
      template: confusion
      x: predicted
      y:
        outputs/dvc/evaluate/predictions.csv: label
