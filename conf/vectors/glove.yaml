# Common Crawl, 840B tokens, 2 GB: the table of Zhang and Wallace's paper.
defaults:
  - file
  - _self_

name: glove
repo: stanfordnlp/glove
revision: main
file: glove.840B.300d.zip
