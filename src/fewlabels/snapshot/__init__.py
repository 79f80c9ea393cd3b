"""A study as arrays, at one moment, and the quantities that can be measured on it."""
