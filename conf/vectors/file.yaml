name: file
path: null # A word2vec, GloVe or fastText file, or an encoder's folder.
std: 0.144 # Every table is rescaled to the spread of Kim's random vectors, U(-0.25, 0.25).
extra_words: 30000 # The table's first entries, saved beside the training words.
language: null # With a code such as en, take that language's commonest words in place of an encoder's entries.
chinese_only: false # Take only Chinese entries as extra words.
run: false # Run the encoder, a BERT, on each word. Otherwise only its input table is read.
layers: null # How many of its layers are run; null for all.
