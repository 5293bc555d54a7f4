"""The saved model, and prediction from it."""
