defaults:
  - file
  - _self_

name: minilm
repo: sentence-transformers/all-MiniLM-L6-v2
revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
run: true
