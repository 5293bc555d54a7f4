# Any encoder on the Hugging Face hub.
defaults:
  - file
  - _self_

name: hub
repo: null # Such as distilbert/distilbert-base-uncased.
revision: main # A branch, tag or commit.
run: true
