"""Where the model fails: the labeled rows themselves, and a search for weak slices."""
