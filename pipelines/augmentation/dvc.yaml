# With and without synonyms, at equal numbers of steps.
vars:
  - size: protocol.repeats=3 trainer.max_epochs=12 trainer.patience=null

stages:
  mr:
    foreach:
      none-500: augment=none protocol.train_rows=500 trainer.epoch_steps=20
      thesaurus-500: augment=thesaurus protocol.train_rows=500 trainer.epoch_steps=20
      none-2000: augment=none protocol.train_rows=2000 trainer.epoch_steps=50
      thesaurus-2000: augment=thesaurus protocol.train_rows=2000 trainer.epoch_steps=50
      none-all: augment=none protocol.train_rows=null trainer.epoch_steps=100
      thesaurus-all: augment=thesaurus protocol.train_rows=null trainer.epoch_steps=100
    do:
      cmd: >-
        cd ../.. && python -m textcnn train dataset=mr tfidf_baseline=false ${size} ${item}
        tracking.experiment=augmentation tracking.log_model=false output=outputs/augmentation/mr/${key}
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/augmentation/mr/${key}: {cache: false}

  waimai:
    foreach:
      none-500: augment=none protocol.train_rows=500 trainer.epoch_steps=20
      thesaurus-500: augment=thesaurus protocol.train_rows=500 trainer.epoch_steps=20
      none-2000: augment=none protocol.train_rows=2000 trainer.epoch_steps=50
      thesaurus-2000: augment=thesaurus protocol.train_rows=2000 trainer.epoch_steps=50
      none-all: augment=none protocol.train_rows=null trainer.epoch_steps=100
      thesaurus-all: augment=thesaurus protocol.train_rows=null trainer.epoch_steps=100
    do:
      cmd: >-
        cd ../.. && python -m textcnn train dataset=waimai tfidf_baseline=false ${size} ${item}
        tracking.experiment=augmentation tracking.log_model=false output=outputs/augmentation/waimai/${key}
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/augmentation/waimai/${key}: {cache: false}

  summary:
    cmd: cd ../.. && python pipelines/summarise.py augmentation none-500 thesaurus-500 none-2000 thesaurus-2000 none-all thesaurus-all
    deps: [../summarise.py, ../../outputs/augmentation]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
