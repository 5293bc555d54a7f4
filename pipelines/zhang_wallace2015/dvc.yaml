# Zhang and Wallace (2015): one factor at a time, on TREC, CR and MR.
vars:
  # Ten folds once give narrower intervals than five folds three times, in less time.
  - size: protocol.repeats=1 embedding.vocabulary=all vectors.extra_words=0

stages:
  grid:
    matrix:
      dataset:
        - {name: trec, setting: trainer.patience=3}
        - {name: cr, setting: trainer.patience=null} # Its epochs are so short that sigmoid is still at chance after three.
        - {name: mr, setting: trainer.patience=3}
      cell:
        - {name: baseline, setting: protocol.repeats=3}
        - {name: vectors-mpnet, setting: vectors=mpnet}
        - {name: vectors-both, setting: vectors@vectors.second=mpnet}
        - {name: vectors-static, setting: embedding=static}
        - {name: vectors-one_hot, setting: embedding=one_hot embedding.min_count=3}
        - {name: widths-1, setting: '"model.widths=[1]"'}
        - {name: widths-3, setting: '"model.widths=[3]"'}
        - {name: widths-7, setting: '"model.widths=[7]"'}
        - {name: widths-15, setting: '"model.widths=[15]"'}
        - {name: widths-789, setting: '"model.widths=[7,8,9]"'}
        - {name: maps-10, setting: model.maps=10}
        - {name: maps-400, setting: model.maps=400}
        - {name: activation-tanh, setting: model.activation=tanh}
        - {name: activation-sigmoid, setting: model.activation=sigmoid}
        - {name: activation-softplus, setting: model.activation=softplus}
        - {name: activation-cube, setting: model.activation=cube}
        - {name: activation-identity, setting: model.activation=identity}
        - {name: pooling-k_max, setting: model.pooling=k_max}
        - {name: pooling-local_max, setting: model.pooling=local_max}
        - {name: pooling-average, setting: model.pooling=average}
        - {name: dropout-0, setting: model.dropout=0}
        - {name: dropout-09, setting: model.dropout=0.9}
        - {name: input_dropout-05, setting: model.input_dropout=0.5}
        - {name: max_norm-1, setting: model.max_norm=1}
        - {name: max_norm-null, setting: model.max_norm=null}
    cmd: >-
      cd ../.. && python -m textcnn train experiment=zhang_wallace2015 dataset=${item.dataset.name} tfidf_baseline=false
      ${size} ${item.dataset.setting} ${item.cell.setting}
      tracking.experiment=zhang_wallace2015 tracking.log_model=false output=outputs/zhang_wallace2015/${item.dataset.name}/${item.cell.name}
    deps: [../../conf, ../../outputs/source/textcnn.txt]
    outs:
      - ../../outputs/zhang_wallace2015/${item.dataset.name}/${item.cell.name}: {cache: false}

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
