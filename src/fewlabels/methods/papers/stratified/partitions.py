"""How many rows to read from each partition of an index (Katariya et al., section VI).

`p` is each partition's share of the pool, and `p_b_u` is p(b|u), with a row for each partition.
A row's chance `q_u` is given relative to uniform sampling, as N q_u, so that `p @ q` is 1.
"""

from __future__ import annotations

import numpy as np

from fewlabels.records import Floats, Ints

FLOOR = 0.1  # the share of the rows that is read in proportion: Eq. 17 can give q_u = 0
_PRIOR_ROWS = 1.0
_FEWEST_ROWS = 2  # of a partition, for its sampling variance


def stratum_shares(partition: Ints, stratum: Ints, p: Floats, n_strata: int) -> Floats:
    """p(b|u) from the rows read so far, each partition shrunk a little towards the pool."""
    cells = partition.astype(np.intp) * n_strata + stratum
    counts = np.bincount(cells, minlength=len(p) * n_strata).reshape(len(p), n_strata)
    n_read = counts.sum(axis=1, keepdims=True)
    overall = p @ (counts / np.maximum(n_read, 1))
    shares: Floats = (counts + _PRIOR_ROWS * overall / overall.sum()) / (n_read + _PRIOR_ROWS)
    return shares


def weighting_chances(p: Floats, p_b_u: Floats, mean: Floats) -> Floats:
    """Eq. 15: the q that makes Eq. 14's estimate of the strata's weighted mean most precise."""
    return _normalised(np.sqrt(p_b_u @ mean**2), p)


def selection_chances(p: Floats, p_b_u: Floats, std: Floats) -> Floats:
    """Eq. 17: the q nearest in L1 to g, which chooses a row in proportion to its stratum's `std`.

    Each partition's term is convex and linear between the values of g, so the linear program is
    solved exactly by raising the q's along their cheapest pieces until they sum to 1.
    """
    order = np.argsort(std)
    g, shares = _normalised(std, p @ p_b_u)[order], p_b_u[:, order]
    slope = 2 * (np.cumsum(shares, axis=1) - shares) - 1  # of the piece that ends at g_b
    room = np.outer(p, np.diff(g, prepend=0)).ravel()
    cheapest = np.argsort(slope.ravel(), kind="stable")
    taken = np.empty(len(room))
    taken[cheapest] = np.diff(np.minimum(np.cumsum(room[cheapest]), 1), prepend=0)
    return _normalised(taken.reshape(shares.shape).sum(axis=1) / np.where(p > 0, p, 1), p)


def selection_distance(p: Floats, p_b_u: Floats, std: Floats, q: Floats) -> float:
    """The objective of Eq. 17, as the L1 distance between two distributions: 0 to 2."""
    g = _normalised(std, p @ p_b_u)
    return float(p @ (p_b_u * np.abs(g - q[:, None])).sum(axis=1))


def rows_to_read(sizes: Ints, q: Floats, n_rows: int) -> Ints:
    """About `n_rows`, at their expected numbers under q and the floor.

    Fixed numbers leave Eq. 14 as it is, and spare it the variance between the partitions.
    """
    wanted = n_rows * sizes / sizes.sum() * ((1 - FLOOR) * q + FLOOR)
    rounded = np.diff(np.round(np.cumsum(wanted)), prepend=0).astype(np.int64)
    return np.minimum(np.maximum(rounded, _FEWEST_ROWS), sizes)


def next_frame(sizes: Ints, p_b_u: Floats, mean: Floats, std: Floats, n_rows: int) -> Ints:
    """One read serves both ends: half its rows for the strata's weights, half for selection."""
    p = sizes / sizes.sum()
    q = (weighting_chances(p, p_b_u, mean) + selection_chances(p, p_b_u, std)) / 2
    return rows_to_read(sizes, q, n_rows)


def _normalised(values: Floats, shares: Floats) -> Floats:
    """With a mean of 1. Values that prefer nothing give uniform sampling."""
    total = float(shares @ values)
    return values / total if 0 < total < np.inf else np.ones(len(values))
