# With and without synonyms, at equal numbers of steps.
vars:
  - size: protocol.repeats=3 trainer.max_epochs=12 trainer.patience=null
  - recipe: experiment=recommended protocol.repeats=5
  - char_cnn: model=char_cnn_small tokenizer.length=204 protocol.validation=0.02 protocol.repeats=3 trainer.max_epochs=15 optimizer.decay=true
  - pretrained:
      pretrained-100: protocol.train_rows=100
      pretrained+thesaurus-100: protocol.train_rows=100 augment=thesaurus augment.every_epoch=true
      pretrained-250: protocol.train_rows=250
      pretrained+thesaurus-250: protocol.train_rows=250 augment=thesaurus augment.every_epoch=true
      pretrained-500: protocol.train_rows=500
      pretrained+thesaurus-500: protocol.train_rows=500 augment=thesaurus augment.every_epoch=true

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

  mr_pretrained:
    foreach: ${pretrained}
    do:
      cmd: >-
        cd ../.. && python -m textcnn train dataset=mr tfidf_baseline=false ${recipe} ${item}
        tracking.experiment=augmentation tracking.log_model=false output=outputs/augmentation/mr/${key}
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/augmentation/mr/${key}: {cache: false}

  waimai_pretrained:
    foreach: ${pretrained}
    do:
      cmd: >-
        cd ../.. && python -m textcnn train dataset=waimai tfidf_baseline=false ${recipe} ${item}
        tracking.experiment=augmentation tracking.log_model=false output=outputs/augmentation/waimai/${key}
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/augmentation/waimai/${key}: {cache: false}

  char_cnn:
    foreach:
      char_cnn-2000: protocol.train_rows=2000
      char_cnn+thesaurus-2000: protocol.train_rows=2000 augment=thesaurus augment.every_epoch=true
    do:
      cmd: >-
        cd ../.. && python -m textcnn train dataset=ag_news_small tfidf_baseline=false ${char_cnn} ${item}
        tracking.experiment=augmentation tracking.log_model=false output=outputs/augmentation/ag_news_small/${key}
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/augmentation/ag_news_small/${key}: {cache: false}

  summary:
    cmd: >-
      cd ../.. && python pipelines/summarise.py augmentation
      none-500 thesaurus-500 none-2000 thesaurus-2000 none-all thesaurus-all
      / pretrained-100 pretrained+thesaurus-100 pretrained-250 pretrained+thesaurus-250 pretrained-500 pretrained+thesaurus-500
      / char_cnn-2000 char_cnn+thesaurus-2000
    deps: [../summarise.py, ../../outputs/augmentation]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}

  differences:
    cmd: python differences.py
    deps: [differences.py, results.csv]
    outs:
      - differences.svg: {cache: false}
