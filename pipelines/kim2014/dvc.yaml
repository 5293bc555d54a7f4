# Kim (2014), table 2: the TREC column.
stages:
  trec:
    foreach: [rand, static, non_static, multichannel]
    do:
      wdir: ../..
      cmd: python -m textcnn train experiment=kim2014 dataset=trec embedding=${item} tracking.experiment=kim2014 output=outputs/kim2014/trec-${item}
      deps: [conf, src/textcnn]
      outs:
        - outputs/kim2014/trec-${item}/model
        - outputs/kim2014/trec-${item}/config.yaml
        - outputs/kim2014/trec-${item}/report.html
        - outputs/kim2014/trec-${item}/predictions.csv
        - outputs/kim2014/trec-${item}/curves.csv
      metrics:
        - outputs/kim2014/trec-${item}/metrics.json
