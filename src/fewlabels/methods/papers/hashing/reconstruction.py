"""Binary reconstructive embedding (Kulis and Darrell 2009), with a linear kernel.

A bit is the sign of a weighted sum of kernels to a few labeled rows, which makes it a hyperplane.
The weights are set one at a time, so that Hamming distances reconstruct the pairs' distances.
"""

from __future__ import annotations

import numpy as np

from fewlabels.methods.papers.hashing.codes import Pairs, sample_pairs
from fewlabels.records import Floats

_ANCHORS = 50  # labeled rows in each bit's sum
_SWEEPS = 2  # times that each weight is set


def learn(x: Floats, values: Floats, bits: int, rng: np.random.Generator) -> Floats:
    pairs = sample_pairs(values, rng)
    n_anchors = min(_ANCHORS, len(x))
    chosen = np.stack([rng.choice(len(x), n_anchors, replace=False) for _ in range(bits)])
    centre = x.mean(0)
    # The kernel (x - centre) . (anchor - centre) + 1, as one hyperplane for each anchor.
    slopes = x[chosen] - centre
    biases = 1 - slopes @ centre
    kernels = slopes @ x.T + biases[..., None]  # (bits, anchors, rows)
    weights = rng.standard_normal((bits, n_anchors))
    projected = np.einsum("ba,ban->bn", weights, kernels)
    apart = (projected > 0)[:, pairs.first] != (projected > 0)[:, pairs.second]
    hamming = apart.sum(0, dtype=np.int8)
    for anchor in np.tile(np.arange(n_anchors), _SWEEPS):
        for bit in range(bits):
            hamming -= apart[bit]
            # What (distance - Hamming distance / bits)**2 gains when this bit parts a pair.
            cost = (2 * hamming + 1) / bits**2 - pairs.distance * (2 / bits)
            move = best_move(projected[bit], kernels[bit, anchor], pairs, cost)
            weights[bit, anchor] += move
            projected[bit] += move * kernels[bit, anchor].astype(np.float64)
            side = projected[bit] > 0
            apart[bit] = side[pairs.first] != side[pairs.second]
            hamming += apart[bit]
    anchors = np.concatenate([slopes, biases[..., None]], axis=-1)
    planes: Floats = np.einsum("ba,bad->bd", weights, anchors)
    return planes


def best_move(projected: Floats, kernel: Floats, pairs: Pairs, cost: Floats) -> float:
    """The exact line search: the move along `kernel` at which the parted pairs cost least.

    As the move grows, each row changes side once. A pair's state changes when its first row
    does, and changes back when the other does.
    """
    n = len(projected)
    kernel = np.where(kernel == 0, 1e-30, kernel.astype(np.float64))
    crossing = -projected / kernel
    order = np.argsort(crossing)
    rank = np.empty(n, np.intp)
    rank[order] = np.arange(n)
    first, second = rank[pairs.first], rank[pairs.second]
    sign = np.sign(kernel)
    change = cost * sign[pairs.first] * sign[pairs.second]
    total = np.cumsum(
        np.bincount(np.minimum(first, second), change, n)
        - np.bincount(np.maximum(first, second), change, n)
    )
    crossing = crossing[order]
    # Entry k is the cost between crossings k and k + 1. Past either end, it is that of the last.
    total[:-1][np.diff(crossing) <= 1e-9 * np.abs(crossing[1:])] = np.inf
    best, now = int(total.argmin()), int(np.searchsorted(crossing, 0.0)) - 1
    if total[best] >= total[now] - 1e-9:
        return 0.0
    if best == n - 1:
        return float(crossing[-1] + abs(crossing[-1]))
    return float(crossing[best] + crossing[best + 1]) / 2
