# Zhang and Wallace's: 10 fixed folds of any dataset, 10 times over.
defaults:
  - cv
  - _self_

repeats: 10
group_copies: false
final_fit: false
