# vectors=english or vectors=chinese for training texts in that language alone, and otherwise vectors=any_language.
defaults:
  - english
  - chinese@for_chinese
  - any_language@for_others
  - _self_

name: by_script
