# What unlabelled texts add to a few labels. A set's stage runs all its draws, which share the encoded texts.
vars:
  - sets:
      banking77: dataset.max_unlabelled=20000
      mr: dataset.max_unlabelled=20000
      ag_news_small: dataset.max_unlabelled=6000
      trec: dataset.max_unlabelled=20000
      waimai: dataset.max_unlabelled=20000

stages:
  draws:
    foreach: ${sets}
    do:
      cmd: >-
        cd ../.. && python pipelines/few_labels/draws.py experiment=recommended dataset=${key} ${item}
        protocol.repeats=3 output=outputs/few_labels/${key}
      deps: [draws.py, ../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/few_labels/${key}: {cache: false}

  summary:
    cmd: cd ../.. && python pipelines/summarise.py few_labels labels_alone tfidf encoder teacher student
    deps: [../summarise.py, ../../outputs/few_labels]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
