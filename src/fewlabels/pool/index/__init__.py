"""Building an index, and reading frames from one with no scan."""
