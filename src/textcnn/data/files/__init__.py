"""Users' own files: every format comes out as a table of strings."""
