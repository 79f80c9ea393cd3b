"""Feature columns as numbers."""
