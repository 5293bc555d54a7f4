# english, or chinese if the texts are.
defaults:
  - english
  - chinese@for_chinese
  - _self_

name: by_script
