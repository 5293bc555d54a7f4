defaults:
  - file
  - _self_

name: e5
repo: intfloat/e5-small-v2
revision: ffb93f3bd4047442299a41ebb6fa998a38507c52
run: true
layers: 6 # Of its 12. For single words the rest add nothing.
