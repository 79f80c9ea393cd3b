"""Hash codes: a stratum's number, its error and its neighbours (Katariya et al., Eq. 6 to 8)."""

from __future__ import annotations

import numpy as np

from fewlabels.methods.papers.feature_vector import FeatureVector
from fewlabels.methods.papers.stored_state import State
from fewlabels.records import Bools, Features, Floats, Ints, Outputs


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
