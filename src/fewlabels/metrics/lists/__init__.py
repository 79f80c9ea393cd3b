"""Metrics of labels that hold several things, and the labels that beliefs about those imagine."""
