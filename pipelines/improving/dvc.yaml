# The figures of docs/results/improving.md: audit, suggest and the gate, on draws of 20 Banking77 intents.
stages:
  trials:
    foreach: [audit, suggest, gate]
    do:
      cmd: cd ../.. && python pipelines/improving/trials.py ${item} dataset=banking77 output=outputs/improving/${item}
      deps: [trials.py, ../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/improving/${item}: {cache: false}

  summary:
    cmd: cd ../.. && python pipelines/improving/trials.py summary
    deps: [trials.py, ../../outputs/improving]
    outs:
      - results.csv: {cache: false}
