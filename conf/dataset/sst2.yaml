# Stanford Sentiment Treebank without its neutral rows. Socher et al., 2013.
defaults:
  - sst1
  - _self_

name: sst2
classes: {"0": negative, "1": negative, "2": null, "3": positive, "4": positive}
