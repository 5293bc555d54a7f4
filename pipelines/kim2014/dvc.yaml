# Kim (2014), table 2.
vars:
  - size: experiment=kim2014 embedding.vocabulary=all
  # The best of tables/results.csv. Its two halves make Kim's 300 dimensions.
  - table: vectors=english embedding.dim=150 embedding.quantised=true vectors.extra_words=0

stages:
  variants: &run
    matrix:
      dataset:
        - {name: mr, protocol: protocol.final_fit=false}
        - {name: subj, protocol: protocol.final_fit=false}
        - &cr {name: cr, protocol: protocol.final_fit=false}
        - {name: mpqa, protocol: protocol.final_fit=false}
        - &trec {name: trec, protocol: protocol.repeats=3}
        - {name: sst1, protocol: protocol.repeats=3}
        - {name: sst2, protocol: protocol.repeats=3}
      variant:
        - {name: rand, setting: embedding=rand}
        - {name: static, setting: "embedding=static ${table}"}
        - {name: non_static, setting: "embedding=non_static ${table}"}
        - {name: multichannel, setting: "embedding=multichannel ${table}"}
    cmd: >-
      cd ../.. && python -m textcnn train dataset=${item.dataset.name} tfidf_baseline=false
      ${size} ${item.dataset.protocol} ${item.variant.setting}
      tracking.experiment=kim2014 tracking.log_model=false output=outputs/kim2014/${item.dataset.name}/${item.variant.name}
    deps: [../../conf, ../../outputs/source/textcnn.txt]
    outs:
      - ../../outputs/kim2014/${item.dataset.name}/${item.variant.name}: {cache: false}

  valid:
    <<: *run
    matrix:
      dataset: [*cr, *trec]
      variant:
        - {name: non_static-valid, setting: "embedding=non_static model.padding=valid ${table}"}

  summary:
    cmd: >-
      cd ../.. && python pipelines/summarise.py kim2014
      rand static non_static multichannel non_static-valid
    deps: [../summarise.py, ../../outputs/kim2014]
    outs:
      - results.csv: {cache: false}
      - accuracy.svg: {cache: false}
