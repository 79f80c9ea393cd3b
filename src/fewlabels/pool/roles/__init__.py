"""What a pool's columns are for, and what a model's outputs mean."""
