# Zhang, Zhao and LeCun (2015), at the paper's size: the eight character-level networks of table 4, on all of AG.
vars:
  - ../../launcher.yaml
  - size: experiment=char_cnn2015 dataset=ag_news model=char_cnn_small,char_cnn_large tokenizer.lowercase=true,false

stages:
  sweep:
    foreach:
      plain: augment=none
      thesaurus: augment=thesaurus augment.every_epoch=true
    do:
      cmd: >-
        cd ../../.. && python -m textcnn train -m ${launcher} ${size} ${item}
        tfidf_baseline=false tracking=none output=outputs/paper/char_cnn2015/${key}
      deps: [../../../conf, ../../../outputs/source/textcnn.txt]
      outs: # They persist, so that an interrupted sweep finds its finished jobs.
        - ../../../outputs/paper/char_cnn2015/${key}: {cache: false, persist: true}

  summary:
    cmd: cd ../../.. && python pipelines/summarise.py char_cnn2015/paper --runs outputs/paper/char_cnn2015
    deps: [../../summarise.py, ../../../outputs/paper/char_cnn2015]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
