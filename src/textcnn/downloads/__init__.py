"""Fetching files: from a mirror, the cache or the network."""
