"""The default method, and the beliefs that it learns."""
