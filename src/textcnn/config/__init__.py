"""The config: its schema, how Hydra composes it, and the defaults that depend on other choices."""
