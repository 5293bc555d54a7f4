# How a study of the size `paper` runs the jobs of each sweep. docs/results/index.md has a line for a SLURM cluster.
launcher: hydra/launcher=basic
