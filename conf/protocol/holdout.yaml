name: holdout
test: 0.2 # Share of the rows, unless the dataset has test rows of its own.
validation: 0.1 # Share of the training rows, likewise.
repeats: 1 # Replications on the same splits, each with a new seed.
train_rows: null # Train on only this many rows, for a learning curve.
group_copies: true # Keep copies of a text on one side of every split.
seed: ${seed}
