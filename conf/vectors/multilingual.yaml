defaults:
  - file
  - _self_

name: multilingual
repo: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
run: true
layers: 6 # Of its 12. For single words the rest add nothing.
