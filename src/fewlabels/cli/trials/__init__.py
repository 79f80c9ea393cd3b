"""Commands that try the tool where the labels are already known."""
