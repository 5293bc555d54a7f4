# Which table stands in for word2vec? The results are validation accuracies.
vars:
  - size: embedding=non_static embedding.vocabulary=all vectors.extra_words=0 protocol.folds=5 trainer.patience=4
  - tables:
      roberta: vectors=roberta
      mpnet: vectors=mpnet
      e5: vectors=e5
      english: vectors=english embedding.dim=150 # e5 and roberta, each in half of the 300 dimensions
      spacy: vectors.path=outputs/vectors/en_core_web_lg.bin # ../spacy_vectors.py writes it.

stages:
  mr:
    foreach: ${tables}
    do:
      cmd: >-
        cd ../../.. && python -m textcnn train experiment=kim2014 dataset=mr tfidf_baseline=false protocol.final_fit=false ${size} ${item}
        tracking.experiment=tables tracking.log_model=false output=outputs/tables/mr/${key}
      deps: [../../../conf, ../../../outputs/source/textcnn.txt]
      outs:
        - ../../../outputs/tables/mr/${key}: {cache: false}

  cr:
    foreach: ${tables}
    do:
      cmd: >-
        cd ../../.. && python -m textcnn train experiment=kim2014 dataset=cr tfidf_baseline=false protocol.final_fit=false ${size} ${item}
        tracking.experiment=tables tracking.log_model=false output=outputs/tables/cr/${key}
      deps: [../../../conf, ../../../outputs/source/textcnn.txt]
      outs:
        - ../../../outputs/tables/cr/${key}: {cache: false}

  trec:
    foreach: ${tables}
    do:
      cmd: >-
        cd ../../.. && python -m textcnn train experiment=kim2014 dataset=trec tfidf_baseline=false protocol.repeats=3 ${size} ${item}
        tracking.experiment=tables tracking.log_model=false output=outputs/tables/trec/${key}
      deps: [../../../conf, ../../../outputs/source/textcnn.txt]
      outs:
        - ../../../outputs/tables/trec/${key}: {cache: false}

  sst2:
    foreach: ${tables}
    do:
      cmd: >-
        cd ../../.. && python -m textcnn train experiment=kim2014 dataset=sst2 tfidf_baseline=false ${size} ${item}
        tracking.experiment=tables tracking.log_model=false output=outputs/tables/sst2/${key}
      deps: [../../../conf, ../../../outputs/source/textcnn.txt]
      outs:
        - ../../../outputs/tables/sst2/${key}: {cache: false}

  summary:
    cmd: cd ../../.. && python pipelines/summarise.py kim2014/tables roberta mpnet e5 english spacy --metric validation_accuracy
    deps: [../../summarise.py, ../../../outputs/tables]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
