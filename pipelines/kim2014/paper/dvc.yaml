# Kim (2014), table 2, at the paper's size: his table, his vocabulary and all 25 epochs.
vars:
  - ../../launcher.yaml
  - size: experiment=kim2014 vectors=word2vec vectors.extra_words=0 embedding.vocabulary=all

stages:
  sweep:
    foreach:
      folds: dataset=mr,subj,cr,mpqa embedding=rand,static,non_static,multichannel protocol.final_fit=false
      seeds: dataset=trec,sst1,sst2 embedding=rand,static,non_static,multichannel protocol.repeats=3
    do:
      cmd: >-
        cd ../../.. && python -m textcnn train -m ${launcher} ${size} ${item}
        tfidf_baseline=false tracking=none output=outputs/paper/kim2014/${key}
      deps: [../../../conf, ../../../outputs/source/textcnn.txt]
      outs: # They persist, so that an interrupted sweep finds its finished jobs.
        - ../../../outputs/paper/kim2014/${key}: {cache: false, persist: true}

  summary:
    cmd: cd ../../.. && python pipelines/summarise.py kim2014/paper --runs outputs/paper/kim2014
    deps: [../../summarise.py, ../../../outputs/paper/kim2014]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
