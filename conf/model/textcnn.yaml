name: textcnn
length: null # Tokens read; null for all.
widths: [3, 4, 5]
maps: 100 # Filters of each width: one count for all, or a list.
activation: relu
dropout: 0.5
max_norm: 3.0 # Cap on each class's output weights; null for none.
