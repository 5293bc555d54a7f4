# Johnson and Zhang (2017). The keys after `length` are the arguments of models/dpcnn.py.
name: dpcnn
length: 2000 # Tokens read.
maps: 250
region: 3 # Words in a region of the first layer.
blocks: 7 # Of two convolutions each, which makes the paper's 15 layers.
dropout: 0.5
