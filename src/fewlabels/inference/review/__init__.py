"""Expert review, as the second phase of a two-phase sample. docs/teams.md gives the method."""
