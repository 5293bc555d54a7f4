name: holdout
test: 0.2 # Share of the rows, unless the dataset has test rows of its own.
validation: 0.1 # Share of the training rows, likewise.
group_copies: true # Keep copies of a text on one side of every split.
seed: ${seed}
