# One experiment, stage by stage. Its settings are in conf/, and its results in outputs/dvc/evaluate.
stages:
  # Composes conf/ into params.yaml, and keeps the values of an applied experiment.
  configure:
    cmd: python -m textcnn.stages configure
    deps: [conf]
    outs:
      - params.yaml: {cache: false, persist: true}
      - params.base.yaml: {cache: false, persist: true}

  # Hashes the files and the code that each stage's `params` name. A stage reruns only if its own have changed.
  fingerprint:
    cmd: python -m textcnn.stages fingerprint
    always_changed: true
    params:
      - params.yaml:
    outs: [outputs/dvc/fingerprint]

  download:
    cmd: python -m textcnn.stages download
    params: [dataset, vectors, embedding.name, augment, teacher]
    deps:
      - outputs/dvc/fingerprint/download.json
      - src/textcnn/config
      - src/textcnn/data
      - src/textcnn/downloads
      - src/textcnn/runtime
      - src/textcnn/vectors
      - src/textcnn/teacher
      - src/textcnn/stages/download.py
    outs:
      - outputs/dvc/download

  preprocess:
    cmd: python -m textcnn.stages preprocess
    params: [dataset, tokenizer, protocol]
    deps:
      - outputs/dvc/fingerprint/preprocess.json
      - outputs/dvc/download/dataset.json
      - src/textcnn/config
      - src/textcnn/data
      - src/textcnn/downloads
      - src/textcnn/runtime
      - src/textcnn/training/prepare.py
      - src/textcnn/stages/store.py
      - src/textcnn/stages/preprocess.py
    outs:
      - outputs/dvc/preprocess

  augment:
    cmd: python -m textcnn.stages augment
    params: [augment, tokenizer, seed]
    deps:
      - outputs/dvc/fingerprint/preprocess.json
      - outputs/dvc/fingerprint/augment.json
      - outputs/dvc/download/thesauri.json
      - outputs/dvc/preprocess
      - src/textcnn/config
      - src/textcnn/data
      - src/textcnn/downloads
      - src/textcnn/runtime
      - src/textcnn/stages/store.py
      - src/textcnn/stages/augment.py
    outs:
      - outputs/dvc/augment

  # Runs the teacher's encoder, if there are unlabelled texts. A rerun finds earlier vectors in outputs/dvc/shards.
  encode:
    cmd: python -m textcnn.stages encode
    params: [teacher]
    deps:
      - outputs/dvc/fingerprint/encode.json
      - outputs/dvc/download/teacher.json
      - outputs/dvc/preprocess
      - src/textcnn/config
      - src/textcnn/data
      - src/textcnn/downloads
      - src/textcnn/runtime
      - src/textcnn/vectors
      - src/textcnn/teacher
      - src/textcnn/models/devices.py
      - src/textcnn/training/hardware.py
      - src/textcnn/training/steps/choice.py
      - src/textcnn/stages/store.py
      - src/textcnn/stages/encode.py
    outs:
      - outputs/dvc/encode

  train:
    cmd: python -m textcnn.stages train
    params: [dataset, tokenizer, augment, embedding, vectors, teacher, model, optimizer, scheduler, trainer, callbacks, logger, tracking.name, seed]
    deps:
      - outputs/dvc/fingerprint/train.json
      - outputs/dvc/download/vectors.json
      - outputs/dvc/preprocess
      - outputs/dvc/augment
      - outputs/dvc/encode
      - src/textcnn/config
      - src/textcnn/data
      - src/textcnn/downloads
      - src/textcnn/runtime
      - src/textcnn/vectors
      - src/textcnn/models
      - src/textcnn/training
      - src/textcnn/teacher
      - src/textcnn/fitting.py
      - src/textcnn/runs
      - src/textcnn/tracking
      - src/textcnn/stages/store.py
      - src/textcnn/stages/train.py
    outs:
      - outputs/dvc/train

  evaluate:
    cmd: python -m textcnn.stages evaluate
    params:
      - params.yaml:
    deps:
      - outputs/dvc/preprocess
      - outputs/dvc/train
      - src/textcnn/config
      - src/textcnn/data
      - src/textcnn/downloads
      - src/textcnn/runtime
      - src/textcnn/models
      - src/textcnn/training
      - src/textcnn/evaluation
      - src/textcnn/studies/fits.py
      - src/textcnn/export
      - src/textcnn/runs
      - src/textcnn/tracking
      - src/textcnn/stages/store.py
      - src/textcnn/stages/evaluate.py
    outs:
      - outputs/dvc/evaluate/model
      - outputs/dvc/evaluate/config.yaml
      - outputs/dvc/evaluate/report.html
      - outputs/dvc/evaluate/predictions.csv
      - outputs/dvc/evaluate/curves.csv
      - outputs/dvc/evaluate/fits.json
      - outputs/dvc/evaluate/metrics.json
      - outputs/dvc/evaluate/provenance.json
    metrics:
      - scores.json: {cache: false}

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
