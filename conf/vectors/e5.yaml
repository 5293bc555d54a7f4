defaults:
  - file
  - _self_

name: e5
repo: intfloat/e5-small-v2
revision: ffb93f3bd4047442299a41ebb6fa998a38507c52
run: true
layers: 6 # Of 12. The later ones do not improve the vectors of single words.
