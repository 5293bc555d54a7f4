# Zhang and Wallace (2015), at the paper's size: their grids, with 10 replications of 10 folds.
vars:
  - ../../launcher.yaml
  - size: >-
      experiment=zhang_wallace2015 dataset=mr,sst1,sst2,subj,trec,cr,mpqa
      vectors=word2vec vectors.extra_words=0 embedding.vocabulary=all

stages:
  sweep:
    foreach:
      baseline: protocol.repeats=100
      static: embedding=static vectors=word2vec,glove
      glove: vectors=glove
      both: vectors@vectors.second=glove embedding=non_static,static
      one_hot: embedding=one_hot
      width: '"model.widths=[1],[3],[5],[7],[10],[15],[20],[25],[30]"'
      widths-mr: dataset=mr "model.widths=[4,5,6],[5,6,7],[7,8,9],[10,11,12],[11,12,13],[3,4,5,6],[6,7,8,9],[7,7,7],[7,7,7,7]"
      widths-trec: dataset=trec "model.widths=[2,3,4],[4,5,6],[7,8,9],[14,15,16],[2,3,4,5],[3,3,3],[3,3,3,3]"
      maps: model.maps=10,50,200,400,600,1000,2000
      activation: model.activation=tanh,sigmoid,softplus,cube,tanh_cube,identity
      local_max: model.pooling=local_max model.pool_size=3,10,20,30
      k_max: model.pooling=k_max model.pool_size=5,10,15,20
      average: dataset=trec,cr model.pooling=average
      dropout: model.dropout=0,0.1,0.3,0.7,0.9
      unregularised: model.maps=100,500 model.dropout=0 model.max_norm=null
      dropout-500: model.maps=500 model.dropout=0,0.1,0.3,0.5,0.7,0.9
      input_dropout: model.input_dropout=0.1,0.3,0.5,0.7,0.9
      max_norm: model.max_norm=1,2,4,5,10,15,20,25,30,null
    do:
      cmd: >-
        cd ../../.. && python -m textcnn train -m ${launcher} ${size} ${item}
        tfidf_baseline=false tracking=none output=outputs/paper/zhang_wallace2015/${key}
      deps: [../../../conf, ../../../outputs/source/textcnn.txt]
      outs: # They persist, so that an interrupted sweep finds its finished jobs.
        - ../../../outputs/paper/zhang_wallace2015/${key}: {cache: false, persist: true}

  summary:
    cmd: cd ../../.. && python pipelines/summarise.py zhang_wallace2015/paper --runs outputs/paper/zhang_wallace2015
    deps: [../../summarise.py, ../../../outputs/paper/zhang_wallace2015]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}

  claims:
    cmd: python ../claims.py .
    deps: [../claims.py, results.csv]
    outs:
      - claims.csv: {cache: false}
      - factors.svg: {cache: false}
