"""A training step, in plain torch or on the compiled kernels."""
