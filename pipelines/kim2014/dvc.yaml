# Kim (2014), table 2.
vars:
  - size: experiment=kim2014 embedding.vocabulary=all
  # The best of tables/results.csv. Its two halves make Kim's 300 dimensions.
  - table: vectors=english embedding.dim=150 vectors.extra_words=0

stages:
  rand:
    foreach:
      mr: protocol.final_fit=false
      subj: protocol.final_fit=false
      cr: protocol.final_fit=false
      mpqa: protocol.final_fit=false
      trec: protocol.repeats=3
      sst1: protocol.repeats=3
      sst2: protocol.repeats=3
    do:
      cmd: >-
        cd ../.. && python -m textcnn train dataset=${key} embedding=rand tfidf_baseline=false ${size} ${item}
        tracking.experiment=kim2014 tracking.log_model=false output=outputs/kim2014/${key}/rand
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/kim2014/${key}/rand: {cache: false}

  folds:
    matrix:
      dataset: [mr, subj, cr, mpqa]
      embedding: [static, non_static, multichannel]
    cmd: >-
      cd ../.. && python -m textcnn train dataset=${item.dataset} embedding=${item.embedding} tfidf_baseline=false
      ${size} ${table} protocol.final_fit=false
      tracking.experiment=kim2014 tracking.log_model=false output=outputs/kim2014/${item.dataset}/${item.embedding}
    deps: [../../conf, ../../outputs/source/textcnn.txt]
    outs:
      - ../../outputs/kim2014/${item.dataset}/${item.embedding}: {cache: false}

  seeds:
    matrix:
      dataset: [trec, sst1, sst2]
      embedding: [static, non_static, multichannel]
    cmd: >-
      cd ../.. && python -m textcnn train dataset=${item.dataset} embedding=${item.embedding} tfidf_baseline=false
      ${size} ${table} protocol.repeats=3
      tracking.experiment=kim2014 tracking.log_model=false output=outputs/kim2014/${item.dataset}/${item.embedding}
    deps: [../../conf, ../../outputs/source/textcnn.txt]
    outs:
      - ../../outputs/kim2014/${item.dataset}/${item.embedding}: {cache: false}

  valid:
    foreach:
      cr: protocol.final_fit=false
      trec: protocol.repeats=3
    do:
      cmd: >-
        cd ../.. && python -m textcnn train dataset=${key} embedding=non_static model.padding=valid tfidf_baseline=false
        ${size} ${table} ${item}
        tracking.experiment=kim2014 tracking.log_model=false output=outputs/kim2014/${key}/non_static-valid
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/kim2014/${key}/non_static-valid: {cache: false}

  summary:
    cmd: >-
      cd ../.. && python pipelines/summarise.py kim2014
      rand static non_static multichannel non_static-valid
    deps: [../summarise.py, ../../outputs/kim2014]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
