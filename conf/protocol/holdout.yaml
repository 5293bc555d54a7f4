name: holdout
test: 0.2
validation: 0.1
repeats: 1
train_rows: null
group_copies: true
seed: ${seed}
