name: auto # non_static if you choose `vectors`; otherwise one_hot for Zhang's networks, and rand for the rest.
dim: null # Of random vectors and encoder tables: 300, or 50 for a char-CNN. A vector file keeps its own.
min_count: 1
max_words: 100000 # The most frequent training tokens.
lr_scale: 1.0 # The vectors' learning rate, over optimizer.lr.
half: false # Save the vectors in 16 bits.
