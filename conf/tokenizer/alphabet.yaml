defaults:
  - auto
  - _self_

name: alphabet
alphabet: paper # Or data: every character of the training rows. lowercase=false adds the capitals.
