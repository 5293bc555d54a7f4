# A file of your own lists Lightning loggers, each an entry with a _target_: see docs/extending.md.
{}
