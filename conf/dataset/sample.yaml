# 600 support messages that ship in the package. Model-written and model-labelled: a demo, not a benchmark.
name: sample
