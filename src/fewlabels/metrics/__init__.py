"""What can be estimated."""
