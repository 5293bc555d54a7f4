# The subwords that these two encoders share become the tokens: see tokenizer.subwords.
defaults:
  - multilingual
  - xlm_roberta@second
  - _self_

name: any_language
extra_words: 60000
run: false
layers: null
