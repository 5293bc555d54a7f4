name: auto # non_static if you choose `vectors`, otherwise rand.
dim: 300 # Of random vectors and encoder tables. A vector file keeps its own.
min_count: 1
max_words: 100000 # The most frequent training words.
