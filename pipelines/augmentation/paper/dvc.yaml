# The thesaurus as Zhang, Zhao and LeCun (2015) use it, for a TextCNN on all of AG. char_cnn2015/paper has their own networks.
vars:
  - ../../launcher.yaml
  - size: dataset=ag_news vectors=word2vec embedding=rand,non_static protocol.repeats=3

stages:
  sweep:
    foreach:
      plain: augment=none
      thesaurus: augment=thesaurus augment.every_epoch=true
    do:
      cmd: >-
        cd ../../.. && python -m textcnn train -m ${launcher} ${size} ${item}
        tfidf_baseline=false tracking=none output=outputs/paper/augmentation/${key}
      deps: [../../../conf, ../../../outputs/source/textcnn.txt]
      outs: # They persist, so that an interrupted sweep finds its finished jobs.
        - ../../../outputs/paper/augmentation/${key}: {cache: false, persist: true}

  summary:
    cmd: cd ../../.. && python pipelines/summarise.py augmentation/paper --runs outputs/paper/augmentation
    deps: [../../summarise.py, ../../../outputs/paper/augmentation]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
