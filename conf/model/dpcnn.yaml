# Johnson and Zhang (2017). The keys after `length` are the arguments of models/dpcnn.py.
name: dpcnn
length: 2000
maps: 250
region: 3
blocks: 7 # This makes the paper's 15 layers.
dropout: 0.5
