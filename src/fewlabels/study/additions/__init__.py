"""What joins a study after it is made: seed labels and models."""
