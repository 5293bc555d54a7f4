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
      wdir: ../..
      cmd: >-
        python -m textcnn train experiment=recommended dataset=${key} ${item} tfidf_baseline=false
        tracking.experiment=baselines tracking.log_model=false output=outputs/baselines/${key}/recommended
      deps: [conf, src/textcnn]
      outs:
        - outputs/baselines/${key}/recommended

  tfidf:
    foreach: ${sets}
    do:
      wdir: ../..
      cmd: python pipelines/baselines/peers.py tfidf dataset=${key} ${item} output=outputs/baselines/${key}/tfidf
      deps: [pipelines/baselines/peers.py, conf/dataset, conf/protocol, src/textcnn/data, src/textcnn/runtime/text]
      outs:
        - outputs/baselines/${key}/tfidf

  fasttext:
    foreach: ${sets}
    do:
      wdir: ../..
      cmd: python pipelines/baselines/peers.py fasttext dataset=${key} ${item} output=outputs/baselines/${key}/fasttext
      deps: [pipelines/baselines/peers.py, conf/dataset, conf/protocol, src/textcnn/data, src/textcnn/runtime/text]
      outs:
        - outputs/baselines/${key}/fasttext

  costs:
    wdir: ../..
    cmd: python pipelines/baselines/costs.py
    deps: [pipelines/baselines/costs.py, pipelines/baselines/peers.py, conf, src/textcnn]
    outs:
      - pipelines/baselines/costs.csv: {cache: false}

  summary:
    wdir: ../..
    cmd: python pipelines/summarise.py baselines tfidf fasttext recommended
    deps: [pipelines/summarise.py, outputs/baselines]
    outs:
      - pipelines/baselines/results.csv: {cache: false}
      - pipelines/baselines/accuracy.svg: {cache: false}
