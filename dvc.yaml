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
      - src/textcnn/settings.py
      - src/textcnn/stages/defaults.py
      - src/textcnn/stages/download.py
      - src/textcnn/data/download.py
      - src/textcnn/data/sources.py
      - src/textcnn/data/hub.py
      - src/textcnn/data/vectors.py
    outs:
      - outputs/dvc/download

  preprocess:
    cmd: python -m textcnn.stages preprocess
    params: [dataset, tokenizer, model.name, model.length, protocol]
    deps:
      - outputs/dvc/download/dataset.json
      - src/textcnn/settings.py
      - src/textcnn/stages/defaults.py
      - src/textcnn/stages/preprocess.py
      - src/textcnn/stages/store.py
      - src/textcnn/data
      - src/textcnn/text/tokenizers.py
      - src/textcnn/text/chinese.py
    outs:
      - outputs/dvc/preprocess

  augment:
    cmd: python -m textcnn.stages augment
    params: [augment, tokenizer, model.name, model.length, seed]
    deps:
      - outputs/dvc/download/thesauri.json
      - outputs/dvc/preprocess
      - src/textcnn/settings.py
      - src/textcnn/stages/defaults.py
      - src/textcnn/stages/augment.py
      - src/textcnn/stages/store.py
      - src/textcnn/text
    outs:
      - outputs/dvc/augment

  train:
    cmd: python -m textcnn.stages train
    params: [tokenizer, embedding, vectors, model, optimizer, trainer, tracking.name, seed]
    deps:
      - outputs/dvc/download/vectors.json
      - outputs/dvc/preprocess
      - outputs/dvc/augment
      - src/textcnn/settings.py
      - src/textcnn/stages/defaults.py
      - src/textcnn/stages/train.py
      - src/textcnn/stages/identity.py
      - src/textcnn/data/download.py
      - src/textcnn/stages/store.py
      - src/textcnn/data/vectors.py
      - src/textcnn/data/vector_file.py
      - src/textcnn/data/encoder_table.py
      - src/textcnn/data/encoder_outputs.py
      - src/textcnn/text/packed.py
      - src/textcnn/text/tokenizers.py
      - src/textcnn/text/vocabulary.py
      - src/textcnn/models
      - src/textcnn/kernels
      - src/textcnn/training
      - src/textcnn/inference
      - src/textcnn/data/splits.py
      - src/textcnn/data/targets.py
      - src/textcnn/text/chinese.py
    outs:
      - outputs/dvc/train

  evaluate:
    cmd: python -m textcnn.stages evaluate
    deps:
      - params.yaml
      - outputs/dvc/preprocess
      - outputs/dvc/train
      - src/textcnn/stages/defaults.py
      - src/textcnn/stages/evaluate.py
      - src/textcnn/stages/tracking.py
      - src/textcnn/stages/store.py
      - src/textcnn/data
      - src/textcnn/export
      - src/textcnn/evaluation
      - src/textcnn/inference
      - src/textcnn/settings.py
      - src/textcnn/text
      - src/textcnn/models
      - src/textcnn/kernels
      - src/textcnn/training/progress.py
      - src/textcnn/training/calibration.py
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
