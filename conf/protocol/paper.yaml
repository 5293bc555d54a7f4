# Kim's protocol: the dataset's own test rows if it has any, otherwise 10 folds.
defaults:
  - cv
  - _self_

name: paper
group_copies: false
