"""Commands that say what the labels show."""
