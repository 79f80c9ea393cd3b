"""What joins a study after it is made: seed labels, samples, earlier labels and models."""
