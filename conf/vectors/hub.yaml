# Any encoder on the Hugging Face hub.
defaults:
  - file
  - _self_

name: hub
repo: null
revision: main
run: true
