"""Functions of a study's snapshot."""
