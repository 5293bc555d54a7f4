defaults:
  - file
  - _self_

name: mpnet
repo: sentence-transformers/all-mpnet-base-v2
revision: e8c3b32edf5434bc2275fc9bab85f82640a19130
