# Characters, words and pinyin, as input to a TextCNN and to their own network. Huang and Wang (2016) found characters best.
vars:
  - size: trainer.max_epochs=4 optimizer.lr=0.002 optimizer.decay=true trainer.keep_last=true trainer.patience=null protocol.repeats=3
  - huang: experiment=huang2016 tokenizer.max_characters=200 protocol.repeats=3

stages:
  textcnn: &run
    matrix:
      dataset: [thucnews_small, waimai]
      input:
        - {name: char, setting: "${size} tokenizer=char"}
        - {name: word, setting: "${size} tokenizer=word"}
        - {name: pinyin-marks, setting: "${size} tokenizer=pinyin tokenizer.tones=marks"}
        - {name: pinyin-digits, setting: "${size} tokenizer=pinyin tokenizer.tones=digits"}
        - {name: pinyin-none, setting: "${size} tokenizer=pinyin tokenizer.tones=none"}
    cmd: >-
      cd ../.. && python -m textcnn train dataset=${item.dataset} tfidf_baseline=false ${item.input.setting}
      tracking.experiment=chinese tracking.log_model=false output=outputs/chinese/${item.dataset}/${item.input.name}
    deps: [../../conf, ../../outputs/source/textcnn.txt]
    outs:
      - ../../outputs/chinese/${item.dataset}/${item.input.name}: {cache: false}

  huang:
    <<: *run
    matrix:
      dataset: [waimai]
      input:
        - {name: huang-char, setting: "${huang} tokenizer=char"}
        - {name: huang-pinyin, setting: "${huang} tokenizer=pinyin tokenizer.tones=digits"}

  summary:
    cmd: >-
      cd ../.. && python pipelines/summarise.py chinese
      char word pinyin-marks pinyin-digits pinyin-none / huang-char huang-pinyin
    deps: [../summarise.py, ../../outputs/chinese]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
