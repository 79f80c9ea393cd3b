"""Learners of the hyperplanes that hash rows into strata.

Each takes feature vectors (rows, features), the rows' accuracies, a number of bits and a random
generator. It returns (bits, features + 1), with each hyperplane's bias last.
"""
