"""Compiled CPU loops over NumPy arrays. None of them needs torch."""
