defaults:
  - file
  - _self_

name: roberta
repo: FacebookAI/roberta-base
revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
