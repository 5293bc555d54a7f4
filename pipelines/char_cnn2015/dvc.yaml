# Zhang, Zhao and LeCun (2015): their networks, with and without the thesaurus, beside TextCNN, DPCNN and TF-IDF.
vars:
  # Three passes' worth of steps. The last epoch is kept, so a few validation rows are enough.
  - size: dataset=ag_news_small protocol.validation=0.02 trainer.epoch_steps=380 trainer.max_epochs=3 optimizer.decay=true trainer.keep_last=true trainer.patience=null
  - short: tokenizer.length=204 trainer.batch_size=32 trainer.epoch_steps=100 trainer.max_epochs=5

stages:
  cell:
    foreach:
      textcnn: model=textcnn protocol.repeats=3
      dpcnn: model=dpcnn tfidf_baseline=false
      char_cnn_small: model=char_cnn_small protocol.repeats=3 tfidf_baseline=false
      char_cnn_small+thesaurus: model=char_cnn_small augment=thesaurus augment.every_epoch=true tfidf_baseline=false
      # The large network's step costs sixteen times as much, so its run is short, beside an equal one of the small network.
      char_cnn_small-short: model=char_cnn_small ${short} protocol.repeats=3 tfidf_baseline=false
      char_cnn_large-short: model=char_cnn_large ${short} tfidf_baseline=false
    do:
      cmd: >-
        cd ../.. && python -m textcnn train ${size} ${item}
        tracking.experiment=char_cnn2015 tracking.log_model=false output=outputs/char_cnn2015/ag/${key}
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/char_cnn2015/ag/${key}: {cache: false}

  summary:
    cmd: >-
      cd ../.. && python pipelines/summarise.py char_cnn2015
      char_cnn_small char_cnn_small+thesaurus textcnn dpcnn / char_cnn_small-short char_cnn_large-short
    deps: [../summarise.py, ../../outputs/char_cnn2015]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
