# The recommended recipe beside TF-IDF in four more languages. It has to find out that they are not English.
vars:
  - sets: [germeval, japanese_hotels, korean_hate, turkish_stores]
  - protocol: protocol.test=0.25 protocol.repeats=3

stages:
  recommended:
    foreach: ${sets}
    do:
      cmd: >-
        cd ../.. && python -m textcnn train experiment=recommended dataset=${item} ${protocol} tfidf_baseline=false
        tracking.experiment=languages tracking.log_model=false output=outputs/languages/${item}/recommended
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/languages/${item}/recommended: {cache: false}

  tfidf:
    foreach: ${sets}
    do:
      cmd: >-
        cd ../.. && python pipelines/baselines/peers.py tfidf dataset=${item} ${protocol}
        output=outputs/languages/${item}/tfidf
      deps: [../baselines/peers.py, ../../conf/dataset, ../../conf/protocol, ../../outputs/source/readers.txt]
      outs:
        - ../../outputs/languages/${item}/tfidf: {cache: false}

  summary:
    cmd: cd ../.. && python pipelines/summarise.py languages tfidf recommended
    deps: [../summarise.py, ../../outputs/languages]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
