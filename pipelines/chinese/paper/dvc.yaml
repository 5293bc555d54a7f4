# Huang and Wang (2016), at the paper's size: their network and schedule, on all 180,000 THUCNews titles.
vars:
  - ../../launcher.yaml
  - size: experiment=huang2016 dataset=thucnews protocol.repeats=3

stages:
  sweep:
    foreach:
      char: tokenizer=char
      pinyin: tokenizer=pinyin tokenizer.tones=marks,digits
    do:
      cmd: >-
        cd ../../.. && python -m textcnn train -m ${launcher} ${size} ${item}
        tfidf_baseline=false tracking=none output=outputs/paper/chinese/${key}
      deps: [../../../conf, ../../../outputs/source/textcnn.txt]
      outs: # They persist, so that an interrupted sweep finds its finished jobs.
        - ../../../outputs/paper/chinese/${key}: {cache: false, persist: true}

  summary:
    cmd: cd ../../.. && python pipelines/summarise.py chinese/paper --runs outputs/paper/chinese
    deps: [../../summarise.py, ../../../outputs/paper/chinese]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
