"""The papers' importance samplers."""
