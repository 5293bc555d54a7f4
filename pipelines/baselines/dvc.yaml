# The recommended recipe beside TF-IDF and fastText, on the same splits. It needs the `fasttext` program.
vars:
  - sets:
      mr: protocol=paper protocol.final_fit=false
      sst1: protocol=paper protocol.repeats=3
      sst2: protocol=paper protocol.repeats=3
      subj: protocol=paper protocol.final_fit=false
      trec: protocol=paper protocol.repeats=3
      cr: protocol=paper protocol.final_fit=false
      mpqa: protocol=paper protocol.final_fit=false
      banking77: protocol.repeats=3
      ag_news_small: protocol.repeats=3
      thucnews_small: protocol.repeats=3
      waimai: protocol.repeats=3

stages:
  recommended:
    foreach: ${sets}
    do:
      cmd: >-
        cd ../.. && python -m textcnn train experiment=recommended dataset=${key} ${item} tfidf_baseline=false
        tracking.experiment=baselines tracking.log_model=false output=outputs/baselines/${key}/recommended
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/baselines/${key}/recommended: {cache: false}

  tfidf:
    foreach: ${sets}
    do:
      cmd: cd ../.. && python pipelines/baselines/peers.py tfidf dataset=${key} ${item} output=outputs/baselines/${key}/tfidf
      deps: [peers.py, ../../conf/dataset, ../../conf/protocol, ../../outputs/source/readers.txt]
      outs:
        - ../../outputs/baselines/${key}/tfidf: {cache: false}

  fasttext:
    foreach: ${sets}
    do:
      cmd: cd ../.. && python pipelines/baselines/peers.py fasttext dataset=${key} ${item} output=outputs/baselines/${key}/fasttext
      deps: [peers.py, ../../conf/dataset, ../../conf/protocol, ../../outputs/source/readers.txt]
      outs:
        - ../../outputs/baselines/${key}/fasttext: {cache: false}

  noise:
    cmd: cd ../.. && python pipelines/baselines/noise.py banking77 trec ag_news_small
    deps:
      - noise.py
      - peers.py
      - ../../outputs/baselines/banking77/recommended
      - ../../outputs/baselines/trec/recommended
      - ../../outputs/baselines/ag_news_small/recommended
    outs:
      - noise.csv: {cache: false}

  costs:
    cmd: cd ../.. && python pipelines/baselines/costs.py
    deps: [costs.py, peers.py, ../../conf, ../../outputs/source/textcnn.txt]
    outs:
      - costs.csv: {cache: false}

  summary:
    cmd: cd ../.. && python pipelines/summarise.py baselines tfidf fasttext recommended
    deps: [../summarise.py, ../../outputs/baselines]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
