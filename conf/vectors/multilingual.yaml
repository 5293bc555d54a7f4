defaults:
  - file
  - _self_

name: multilingual
repo: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
run: true
layers: 6 # Of 12. The later ones do not improve the vectors of single words.
