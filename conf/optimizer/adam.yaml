name: adam
lr: null
eps: 1.0e-8
l2: 0.0
halve_every: null
decay: false
