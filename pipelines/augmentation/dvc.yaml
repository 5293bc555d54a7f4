# With and without synonyms, at equal numbers of steps.
vars:
  - size: protocol.repeats=3 trainer.max_epochs=12 trainer.patience=null
  - recipe: experiment=recommended protocol.repeats=5
  - char_cnn: model=char_cnn_small tokenizer.length=204 protocol.validation=0.02 protocol.repeats=3 trainer.max_epochs=15 optimizer.decay=true trainer.keep_last=true trainer.patience=null
  - synonyms: augment=thesaurus augment.every_epoch=true

stages:
  random: &run
    matrix:
      dataset: [mr, waimai]
      rows:
        - {name: 500, setting: protocol.train_rows=500 trainer.epoch_steps=20}
        - {name: 2000, setting: protocol.train_rows=2000 trainer.epoch_steps=50}
        - {name: all, setting: protocol.train_rows=null trainer.epoch_steps=100}
      variant:
        - {name: none, setting: "${size} augment=none"}
        - {name: thesaurus, setting: "${size} augment=thesaurus"}
    cmd: >-
      cd ../.. && python -m textcnn train dataset=${item.dataset} tfidf_baseline=false ${item.variant.setting} ${item.rows.setting}
      tracking.experiment=augmentation tracking.log_model=false
      output=outputs/augmentation/${item.dataset}/${item.variant.name}-${item.rows.name}
    deps: [../../conf, ../../outputs/source/textcnn.txt]
    outs:
      - ../../outputs/augmentation/${item.dataset}/${item.variant.name}-${item.rows.name}: {cache: false}

  pretrained:
    <<: *run
    matrix:
      dataset: [mr, waimai]
      rows:
        - {name: 100, setting: protocol.train_rows=100}
        - {name: 250, setting: protocol.train_rows=250}
        - {name: 500, setting: protocol.train_rows=500}
      variant:
        - {name: pretrained, setting: "${recipe}"}
        - {name: pretrained+thesaurus, setting: "${recipe} ${synonyms}"}

  char_cnn:
    <<: *run
    matrix:
      dataset: [ag_news_small]
      rows:
        - {name: 2000, setting: protocol.train_rows=2000}
      variant:
        - {name: char_cnn, setting: "${char_cnn}"}
        - {name: char_cnn+thesaurus, setting: "${char_cnn} ${synonyms}"}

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
