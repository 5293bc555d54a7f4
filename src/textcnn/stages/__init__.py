"""The pipeline: each stage reads folders, calls in-memory code and writes a folder."""
