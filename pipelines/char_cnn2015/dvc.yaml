# Zhang, Zhao and LeCun (2015): the small network with and without the thesaurus, beside TextCNN and TF-IDF.
vars:
  # Four passes' worth of steps. The paper's protocol: dataset=ag_news experiment=char_cnn2015
  - size: dataset=ag_news_small trainer.epoch_steps=380 trainer.max_epochs=4 optimizer.decay=true

stages:
  cell:
    foreach:
      textcnn: model=textcnn trainer.init=default
      char_cnn_small: model=char_cnn_small tfidf_baseline=false
      char_cnn_small+thesaurus: model=char_cnn_small augment=thesaurus tfidf_baseline=false
    do:
      cmd: >-
        cd ../.. && python -m textcnn train ${size} ${item}
        tracking.experiment=char_cnn2015 tracking.log_model=false output=outputs/char_cnn2015/ag/${key}
      deps: [../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/char_cnn2015/ag/${key}: {cache: false}

  summary:
    cmd: cd ../.. && python pipelines/summarise.py char_cnn2015 char_cnn_small char_cnn_small+thesaurus textcnn
    deps: [../summarise.py, ../../outputs/char_cnn2015]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
