name: cv
folds: 10
validation: 0.1 # Share of each fold's training rows.
repeats: 1 # Replications on the same splits, each with a new seed.
train_rows: null # Train on only this many rows, for a learning curve.
group_copies: true # Keep copies of a text on one side of every split.
final_fit: true # One more fit, with no test rows held out, gives model/.
seed: ${seed}
