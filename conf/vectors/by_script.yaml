# vectors=english, or vectors=chinese if the training texts are Chinese.
defaults:
  - english
  - chinese@for_chinese
  - _self_

name: by_script
