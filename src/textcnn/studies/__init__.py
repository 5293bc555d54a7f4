"""Comparing finished runs: paired differences, tables and their plot."""
