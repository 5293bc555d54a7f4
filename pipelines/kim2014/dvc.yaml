# Kim (2014), table 2.
vars:
  - size: vectors=roberta trainer.patience=4 # The paper's protocol: vectors=word2vec

stages:
  folds:
    matrix:
      dataset: [mr, subj, cr, mpqa]
      embedding: [rand, static, non_static, multichannel]
    cmd: >-
      cd ../.. && python -m textcnn train experiment=kim2014 dataset=${item.dataset} embedding=${item.embedding} tfidf_baseline=false
      protocol.final_fit=false ${size}
      tracking.experiment=kim2014 tracking.log_model=false output=outputs/kim2014/${item.dataset}/${item.embedding}
    deps: [../../conf, ../../outputs/source/textcnn.txt]
    outs:
      - ../../outputs/kim2014/${item.dataset}/${item.embedding}: {cache: false}

  seeds:
    matrix:
      dataset: [trec, sst1, sst2]
      embedding: [rand, static, non_static, multichannel]
    cmd: >-
      cd ../.. && python -m textcnn train experiment=kim2014 dataset=${item.dataset} embedding=${item.embedding} tfidf_baseline=false
      protocol.repeats=3 ${size}
      tracking.experiment=kim2014 tracking.log_model=false output=outputs/kim2014/${item.dataset}/${item.embedding}
    deps: [../../conf, ../../outputs/source/textcnn.txt]
    outs:
      - ../../outputs/kim2014/${item.dataset}/${item.embedding}: {cache: false}

  summary:
    cmd: cd ../.. && python pipelines/summarise.py kim2014 rand static non_static multichannel
    deps: [../summarise.py, ../../outputs/kim2014]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
