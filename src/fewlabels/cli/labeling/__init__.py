"""Commands that make a study and bring labels into it."""
