# The figures of docs/results/abstaining.md: the scope score, and coverage under a policy.
stages:
  trials:
    foreach:
      intents: intents dataset=banking77
      banking77: whole dataset=banking77
      subj: whole dataset=subj
      trec: whole dataset=trec
    do:
      cmd: cd ../.. && python pipelines/abstaining/trials.py ${item} output=outputs/abstaining/${key}
      deps: [trials.py, ../../conf, ../../outputs/source/textcnn.txt]
      outs:
        - ../../outputs/abstaining/${key}: {cache: false}

  summary:
    cmd: cd ../.. && python pipelines/abstaining/trials.py summary
    deps: [trials.py, ../../outputs/abstaining]
    outs:
      - results.csv: {cache: false}
