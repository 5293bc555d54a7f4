# Which table stands in for word2vec? The results are validation accuracies.
vars:
  - size: embedding=non_static embedding.vocabulary=all vectors.extra_words=0 protocol.folds=5 trainer.patience=4

stages:
  cell:
    matrix:
      dataset:
        - {name: mr, protocol: protocol.final_fit=false}
        - {name: cr, protocol: protocol.final_fit=false}
        - {name: trec, protocol: protocol.repeats=3}
        - {name: sst2, protocol: ""}
      table:
        - {name: roberta, setting: vectors=roberta}
        - {name: mpnet, setting: vectors=mpnet}
        - {name: e5, setting: vectors=e5}
        - {name: english, setting: vectors=english embedding.dim=150 embedding.quantised=true} # e5 and roberta, each in half of the 300 dimensions
        - {name: spacy, setting: vectors.path=outputs/vectors/en_core_web_lg.bin} # ../spacy_vectors.py writes it.
    cmd: >-
      cd ../../.. && python -m textcnn train experiment=kim2014 dataset=${item.dataset.name} tfidf_baseline=false
      ${item.dataset.protocol} ${size} ${item.table.setting}
      tracking.experiment=tables tracking.log_model=false output=outputs/tables/${item.dataset.name}/${item.table.name}
    deps: [../../../conf, ../../../outputs/source/textcnn.txt]
    outs:
      - ../../../outputs/tables/${item.dataset.name}/${item.table.name}: {cache: false}

  summary:
    cmd: cd ../../.. && python pipelines/summarise.py kim2014/tables roberta mpnet e5 english spacy --metric validation_accuracy
    deps: [../../summarise.py, ../../../outputs/tables]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
