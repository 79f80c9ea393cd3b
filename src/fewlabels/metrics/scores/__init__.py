"""Metrics of how the score ranks rows, whatever the model's own threshold."""
