name: textcnn
length: null
widths: [3, 4, 5]
maps: 100
padding: wide
activation: relu
pooling: max
pool_size: 5
pool_length: 60
dropout: 0.5
input_dropout: 0.0
max_norm: 3.0
ngrams: false
