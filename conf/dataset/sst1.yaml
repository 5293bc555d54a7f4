# Stanford Sentiment Treebank, five classes. Socher et al., 2013.
name: sst1
format: trees
phrases: true
classes: {"0": very negative, "1": negative, "2": neutral, "3": positive, "4": very positive}
files:
  - path: sst/train.txt
    url: https://raw.githubusercontent.com/prrao87/fine-grained-sentiment/a4401669eecbe9dda494faf36afe1e6a0b065a38/data/sst/raw_data/train.txt
    checksum: sha256:e2f3f41b0b1e6d4dddc0effe3bfc2d27ed8928079aa9a03d652311614fc5feb7
  - path: sst/dev.txt
    part: validation
    url: https://raw.githubusercontent.com/prrao87/fine-grained-sentiment/a4401669eecbe9dda494faf36afe1e6a0b065a38/data/sst/raw_data/dev.txt
    checksum: sha256:0e9336aed6e4730e19f58d00a77b3f0297efdb755f7b5e598c98a05e3f97ea40
  - path: sst/test.txt
    part: test
    url: https://raw.githubusercontent.com/prrao87/fine-grained-sentiment/a4401669eecbe9dda494faf36afe1e6a0b065a38/data/sst/raw_data/test.txt
    checksum: sha256:6e54806dee95cf80cd918e7dfb3f6770f6df24bf826f289a4d1f709e1c8f6761
