"""Kernel ridge regressions, whose leave-one-out guesses come in closed form.

scikit-learn's `KernelRidge` does not give those.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fewlabels.methods.auto.graph import AnchorGraph
from fewlabels.methods.auto.space import squared_lengths
from fewlabels.metrics.measure import ALL, Rows
from fewlabels.records import Floats, Ints

MOST_TAUGHT = 2000  # a learner's cost grows with the cube of its labels
GRAPH_RIDGE = 0.3
DISTANCE_RIDGE = 0.2
LEVEL_VARIANCE = 0.2
RANK = 80  # a little more than the points have dimensions


class Learner(NamedTuple):
    held_out: Floats  # (columns, labeled rows): each guess made without that row's label
    guess: Callable[[Rows], Floats]  # (columns, rows)
    table: Floats | None = None  # (anchors, columns), if the guesses are the graph's reading of it

    def everywhere(self, rows: Ints) -> Floats:
        """For all rows, given the labeled ones."""
        guesses = self.guess(ALL)
        guesses[:, rows] = self.held_out
        return guesses


def by_distance(points: Floats, rows: Ints, targets: Floats, noise: float = 1.0) -> Learner:
    """With Brownian motion's kernel `|x| + |y| - |x - y|`, which has no bandwidth to choose."""
    taught = rows[:MOST_TAUGHT]
    centres = np.vstack([points[taught], 0 * points[:2]])
    lengths = squared_lengths(centres) + np.float32(1e-3)  # rounding must not go below zero
    expanded = np.column_stack([-2 * centres, lengths, np.ones_like(lengths)])
    expanded[-1, -2:] = 1, 0

    def distances(block: Floats) -> Floats:
        """From each centre and from the origin, and then a 1: (centres + 2, rows)."""
        own = squared_lengths(block)
        squares: Floats = expanded @ np.vstack([block.T, np.ones_like(own), own])
        return np.sqrt(squares, out=squares)

    radii = np.sqrt(lengths[:-2])
    kernel = LEVEL_VARIANCE + radii + radii[:, None] - distances(points[taught])[:-2]
    found, held_out = _ridge(kernel, targets, noise * DISTANCE_RIDGE)
    coefficients = np.vstack([-found, found.sum(0), (LEVEL_VARIANCE + radii) @ found]).T
    times: Callable[[Floats], Floats] = partial(np.matmul, coefficients)
    if coefficients.size > 3 * RANK * sum(coefficients.shape):
        sample = np.random.default_rng(0).integers(len(points), size=10 * RANK)
        times = _approximately(coefficients, distances(points[sample]))

    def guess(wanted: Rows) -> Floats:
        chosen, step = points[wanted], 2**19 // len(centres)  # which stay in the processor's cache
        blocks = np.split(chosen, range(step, len(chosen), step))
        return np.hstack([times(distances(block)) for block in blocks])

    return Learner(np.hstack([held_out, guess(rows[MOST_TAUGHT:])]), guess)


def _approximately(matrix: Floats, sample: Floats) -> Callable[[Floats], Floats]:
    """Its product with columns like the sample's. A label counts mostly for its own class, and
    what is left has a low rank (Halko, Martinsson and Tropp 2011, algorithm 4.3).
    """
    from scipy.sparse import csr_array

    own = matrix * (np.abs(matrix) == np.abs(matrix).max(0))
    left = ((matrix - own) @ sample).astype(np.float64)
    basis = np.linalg.qr(left @ (left.T @ left[:, :RANK]))[0].astype(np.float32)
    sparse, reduced = csr_array(own), basis.T @ (matrix - own)
    return lambda columns: sparse @ columns + basis @ (reduced @ columns)


def by_graph(graph: AnchorGraph, rows: Ints, targets: Floats) -> Learner:
    """Labels spread along the neighbour graph, so that a few can speak for a whole cluster."""
    links = graph.links[rows[:MOST_TAUGHT]]
    with_anchors = links @ graph.covariance
    kernel = links @ with_anchors.T
    coefficients, held_out = _ridge(kernel, targets, GRAPH_RIDGE * np.median(np.diag(kernel)))
    table = with_anchors.T @ coefficients

    def guess(wanted: Rows) -> Floats:
        return graph.at(table, wanted)

    return Learner(np.hstack([held_out, guess(rows[MOST_TAUGHT:])]), guess, table)


def _ridge(kernel: Floats, targets: Floats, ridge: float) -> tuple[Floats, Floats]:
    """Coefficients and leave-one-out guesses (Rasmussen and Williams 2006, Eq. 5.12)."""
    from scipy.linalg import inv

    taught = targets[:, : len(kernel)]
    # SciPy takes half the time where rounding has left the matrix symmetric.
    inverse = inv((kernel + kernel.T) / 2 + ridge * np.eye(len(kernel)))
    coefficients = taught @ inverse
    held_out = taught - coefficients / np.diag(inverse)
    return np.ascontiguousarray(coefficients.T, np.float32), held_out
