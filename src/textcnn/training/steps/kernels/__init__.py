"""Compiled CPU loops for a TextCNN's training step."""
