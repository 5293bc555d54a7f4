# How far the recipe is from a fine-tuned transformer, with all labels, on one holdout split of each set.
vars:
  - sets: [cr, mpqa, trec]

stages:
  recommended:
    foreach: ${sets}
    do:
      cmd: >-
        cd ../../.. && python -m textcnn train experiment=recommended dataset=${item} protocol=holdout tfidf_baseline=false
        tracking.experiment=ceiling tracking.log_model=false output=outputs/ceiling/${item}/recommended
      deps: [../../../conf, ../../../outputs/source/textcnn.txt]
      outs:
        - ../../../outputs/ceiling/${item}/recommended: {cache: false}

  tfidf:
    foreach: ${sets}
    do:
      cmd: cd ../../.. && python pipelines/baselines/peers.py tfidf dataset=${item} protocol=holdout output=outputs/ceiling/${item}/tfidf
      deps: [../peers.py, ../../../conf/dataset, ../../../conf/protocol, ../../../outputs/source/readers.txt]
      outs:
        - ../../../outputs/ceiling/${item}/tfidf: {cache: false}

  transformer:
    foreach: ${sets}
    do:
      cmd: cd ../../.. && python pipelines/baselines/transformer.py dataset=${item} protocol=holdout output=outputs/ceiling/${item}/transformer
      deps: [../transformer.py, ../../../conf/dataset, ../../../conf/protocol, ../../../outputs/source/teacher.txt]
      outs:
        - ../../../outputs/ceiling/${item}/transformer: {cache: false}

  summary:
    cmd: cd ../../.. && python pipelines/summarise.py baselines/ceiling recommended tfidf transformer
    deps: [../../summarise.py, ../../../outputs/ceiling]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
