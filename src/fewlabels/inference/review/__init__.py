"""Expert review, as the second phase of a two-phase sample. docs/statistics.md has the method."""
