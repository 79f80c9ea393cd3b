"""Handing rows out, and recording their answers."""
