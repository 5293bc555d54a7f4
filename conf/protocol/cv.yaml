name: cv
folds: 10
validation: 0.1
repeats: 1
train_rows: null
group_copies: true
final_fit: true
seed: ${seed}
