"""A training step: in plain torch, which runs any network anywhere, or on the compiled kernels."""
