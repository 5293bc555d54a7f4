name: adam
lr: 0.001
eps: 1.0e-8
