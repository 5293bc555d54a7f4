# Kim's values.
name: adadelta
lr: 1.0
rho: 0.95
eps: 1.0e-6
halve_every: null
decay: false
