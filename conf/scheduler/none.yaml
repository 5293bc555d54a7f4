# To use one of torch's, or your own, add a file with a _target_: see docs/extending.md.
name: none
