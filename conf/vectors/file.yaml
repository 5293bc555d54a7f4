name: file
path: null # A word2vec, GloVe or fastText file, or an encoder's folder.
std: 0.144 # Every table is rescaled to this standard deviation, which is that of Kim's U(-0.25, 0.25).
weight: 1.0 # Its scale against the other table of a pair.
extra_words: 30000 # How many of the table's first entries join the training words in the vocabulary.
language: null # A code such as en: an encoder's extra words are then that language's commonest words.
chinese_only: false # Take only Chinese entries as extra words.
run: false # Run the encoder on each word. Otherwise only its input embeddings are read.
layers: null # How many of the encoder's layers are run; null for all.
