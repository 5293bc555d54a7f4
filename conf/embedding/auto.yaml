name: auto # non_static if you choose `vectors`; otherwise one_hot for Zhang's networks, and rand for the rest.
dim: null # Of random vectors and of each encoder: 300, 50 for a char-CNN, 128 in a pair. A vector file keeps its own.
min_count: 1 # Occurrences that a token needs in the training rows.
min_texts: 1 # Different texts that it must occur in, unless it is a common word. The recommended recipe sets 2.
max_words: 100000 # The most frequent training tokens.
vocabulary: train # Or all, as in Kim's code: the words of the validation and test rows too. No label of theirs is read.
lr_scale: null # The vectors' learning rate, over optimizer.lr: 1, or vectors.std for pretrained ones under optimizer.decay.
quantised: null # Compress the saved model, as docs/models.md describes. By default only a pair: vectors=english, chinese, any_language or by_script.
