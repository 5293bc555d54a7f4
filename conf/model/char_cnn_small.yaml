# Zhang, Zhao and LeCun (2015), tables 1 and 2.
name: char_cnn_small
length: 1014
features: 256
layers:
  - {features: "${model.features}", kernel: 7, pool: 3}
  - {features: "${model.features}", kernel: 7, pool: 3}
  - {features: "${model.features}", kernel: 3}
  - {features: "${model.features}", kernel: 3}
  - {features: "${model.features}", kernel: 3}
  - {features: "${model.features}", kernel: 3, pool: 3}
global_max: false
dense: [1024, 1024]
dropout: 0.5
gaussian_std: 0.05
