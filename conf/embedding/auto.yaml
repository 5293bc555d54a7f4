name: auto
dim: null
min_count: 1
min_texts: 1
max_words: 100000
vocabulary: train
lr_scale: 1.0
quantised: false
