"""Hash codes: a stratum's number, its error and its neighbours (Katariya et al., Eq. 6 to 8)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fewlabels.methods.papers.feature_vector import FeatureVector
from fewlabels.records import Bools, Features, Floats, Ints, Outputs, State

_FEWEST_SAMPLED = 50_000
_SAMPLED_PER_ROW = 10


def code_of(sides: Bools) -> Ints:
    """Eq. 6, from (rows, bits). Strata run from 0 to 2**bits - 1."""
    code: Ints = sides @ (1 << np.arange(sides.shape[1]))
    return code


def hash_rows(state: State, features: Features, outputs: Outputs) -> Ints:
    """The stratum of any rows, in the study or not, by the hyperplanes of a stored fit."""
    vector = FeatureVector.from_state(state)
    return code_of(vector.project(features, outputs, state["hyperplanes"]) > 0)


def centred_in_groups(values: Floats, groups: Ints) -> Floats:
    means = np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)
    centred: Floats = values - means[groups]
    return centred


def stratification_error(values: Floats, groups: Ints) -> float:
    """Eq. 8 over unordered pairs, which is the sum of squares within the groups."""
    return float((centred_in_groups(values, groups) ** 2).sum())


def hamming_smoothing(bits: int, gamma: float, beta: float) -> Floats:
    """How much a label in each stratum (column) counts in each stratum's mean (row): Eq. 7."""
    codes = np.arange(1 << bits)
    distance = np.bitwise_count(codes[:, None] ^ codes)
    return np.where(distance == 0, 1.0, gamma * beta ** distance.astype(np.float64))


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
