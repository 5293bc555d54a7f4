# A file of your own lists Lightning callbacks, each an entry with a _target_: see docs/extending.md.
{}
