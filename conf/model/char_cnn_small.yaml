# Zhang, Zhao and LeCun (2015), tables 1 and 2.
name: char_cnn_small
length: 1014
features: 256
layers: # Each also takes `stride` (1) and `padding` (valid, or same).
  - {features: "${model.features}", kernel: 7, pool: 3}
  - {features: "${model.features}", kernel: 7, pool: 3}
  - {features: "${model.features}", kernel: 3}
  - {features: "${model.features}", kernel: 3}
  - {features: "${model.features}", kernel: 3}
  - {features: "${model.features}", kernel: 3, pool: 3}
global_max: false # Each feature's maximum, in place of all its columns.
dense: [1024, 1024]
dropout: 0.5 # After each of those.
gaussian_std: 0.05 # Under trainer.init=gaussian.
