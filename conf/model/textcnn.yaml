name: textcnn
length: null # Tokens read; null for all.
widths: [3, 4, 5]
maps: 100 # Filters of each width: one count for all, or a list.
padding: wide # Zero vectors on both sides of a text. Or valid: only the n - h + 1 windows within it.
activation: relu
pooling: max # Or k_max, local_max, average, or your own module.Class.
pool_size: 5 # The k of k_max, or the windows in a stretch of local_max.
pool_length: 60 # The tokens that local_max lays its stretches over.
dropout: 0.5
input_dropout: 0.0 # On the sentence matrix.
max_norm: 3.0 # Cap on each class's output weights; null for none.
ngrams: false # Adds a linear path over words and pairs of words.
