# What labels the texts of dataset.unlabelled: a sentence encoder as it is, under logistic regression.
name: frozen
repo: null
revision: main
path: null
prefix: ""
max_tokens: 128
cache: null
