name: sgd
lr: 0.01
momentum: 0.9
halve_every: null
decay: false
