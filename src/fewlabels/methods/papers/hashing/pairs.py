"""The pairs of labeled rows that a pairwise learner sees."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fewlabels.records import Floats, Ints

_FEWEST_SAMPLED = 50_000
_SAMPLED_PER_ROW = 10


class Pairs(NamedTuple):
    first: Ints
    second: Ints
    distance: Floats  # 0 for equal accuracies, up to 1; for 0/1 accuracies either 0 or 1


def sample_pairs(values: Floats, rng: np.random.Generator) -> Pairs:
    """All pairs of a few rows, or a uniform sample, so that memory grows only with the rows."""
    n = len(values)
    size = max(_FEWEST_SAMPLED, _SAMPLED_PER_ROW * n)
    if n * (n - 1) // 2 <= size:
        first, second = np.triu_indices(n, 1)
    else:
        first = np.arange(size) % n
        second = (first + rng.integers(1, n, size)) % n
    squares = (values[first] - values[second]) ** 2
    return Pairs(first, second, np.minimum(squares / (2 * values.var()), 1.0))
