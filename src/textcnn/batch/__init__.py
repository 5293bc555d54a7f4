"""Predicting on files and streams of any size."""
