"""Scanning a pool for a frame, and for rows that join a study later."""
