# Zhang and Wallace (2015): one factor at a time, on TREC.
vars:
  # The paper's protocol: vectors=word2vec, and nothing else
  - size: protocol.folds=5 protocol.repeats=3 trainer.patience=3 vectors.extra_words=0

stages:
  cell:
    foreach:
      baseline: seed=0
      vectors-mpnet: vectors=mpnet
      vectors-both: vectors@vectors.second=mpnet
      vectors-static: embedding=static
      vectors-one_hot: embedding=one_hot embedding.min_count=3
      widths-1: '"model.widths=[1]"'
      widths-3: '"model.widths=[3]"'
      widths-7: '"model.widths=[7]"'
      widths-333: '"model.widths=[3,3,3]"'
      widths-789: '"model.widths=[7,8,9]"'
      maps-10: model.maps=10
      maps-50: model.maps=50
      maps-400: model.maps=400
      activation-tanh: model.activation=tanh
      activation-sigmoid: model.activation=sigmoid
      activation-softplus: model.activation=softplus
      activation-cube: model.activation=cube
      activation-tanh_cube: model.activation=tanh_cube
      activation-identity: model.activation=identity
      pooling-k_max: model.pooling=k_max
      pooling-local_max: model.pooling=local_max
      pooling-average: model.pooling=average
      dropout-0: model.dropout=0
      dropout-03: model.dropout=0.3
      dropout-09: model.dropout=0.9
      max_norm-1: model.max_norm=1
      max_norm-10: model.max_norm=10
      max_norm-null: model.max_norm=null
    do:
      cmd: >-
        cd ../.. && python -m textcnn train experiment=zhang_wallace2015 dataset=trec tfidf_baseline=false ${size} ${item}
        tracking.experiment=zhang_wallace2015 tracking.log_model=false output=outputs/zhang_wallace2015/trec/${key}
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/zhang_wallace2015/trec/${key}: {cache: false}

  summary:
    cmd: cd ../.. && python pipelines/summarise.py zhang_wallace2015
    deps: [../summarise.py, ../../outputs/zhang_wallace2015]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}

  claims:
    cmd: python claims.py .
    deps: [claims.py, results.csv]
    outs:
      - claims.csv: {cache: false}
      - factors.svg: {cache: false}
