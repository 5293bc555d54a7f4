# Characters, words and pinyin, as input to a TextCNN and to their own network. Huang and Wang (2016) found characters best.
vars:
  - size: trainer.max_epochs=4 optimizer.lr=0.002 optimizer.decay=true protocol.repeats=3
  - huang: experiment=huang2016 tokenizer.max_characters=200 protocol.repeats=3

stages:
  thucnews_small:
    foreach:
      char: tokenizer=char
      word: tokenizer=word
      pinyin-marks: tokenizer=pinyin tokenizer.tones=marks
      pinyin-digits: tokenizer=pinyin tokenizer.tones=digits
      pinyin-none: tokenizer=pinyin tokenizer.tones=none
    do:
      cmd: >-
        cd ../.. && python -m textcnn train dataset=thucnews_small tfidf_baseline=false ${size} ${item}
        tracking.experiment=chinese tracking.log_model=false output=outputs/chinese/thucnews_small/${key}
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/chinese/thucnews_small/${key}: {cache: false}

  waimai:
    foreach:
      char: tokenizer=char
      word: tokenizer=word
      pinyin-marks: tokenizer=pinyin tokenizer.tones=marks
      pinyin-digits: tokenizer=pinyin tokenizer.tones=digits
      pinyin-none: tokenizer=pinyin tokenizer.tones=none
    do:
      cmd: >-
        cd ../.. && python -m textcnn train dataset=waimai tfidf_baseline=false ${size} ${item}
        tracking.experiment=chinese tracking.log_model=false output=outputs/chinese/waimai/${key}
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/chinese/waimai/${key}: {cache: false}

  huang:
    foreach:
      huang-char: tokenizer=char
      huang-pinyin: tokenizer=pinyin tokenizer.tones=digits
    do:
      cmd: >-
        cd ../.. && python -m textcnn train dataset=waimai tfidf_baseline=false ${huang} ${item}
        tracking.experiment=chinese tracking.log_model=false output=outputs/chinese/waimai/${key}
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/chinese/waimai/${key}: {cache: false}

  summary:
    cmd: >-
      cd ../.. && python pipelines/summarise.py chinese
      char word pinyin-marks pinyin-digits pinyin-none / huang-char huang-pinyin
    deps: [../summarise.py, ../../outputs/chinese]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
