"""Kernel ridge regressions, whose leave-one-out guesses come in closed form.

scikit-learn's `KernelRidge` does not give those.
"""

from __future__ import annotations

from collections.abc import Callable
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
    centres = points[rows[:MOST_TAUGHT]]
    doubled = np.ascontiguousarray(-2 * centres.T)
    lengths = squared_lengths(centres) + np.float32(1e-3)  # rounding must not go below zero

    def distances(block: Floats) -> Floats:
        squares: Floats = block @ doubled
        squares += lengths
        squares += squared_lengths(block)[:, None]
        return np.sqrt(squares, out=squares)

    radii = np.sqrt(lengths)
    kernel = LEVEL_VARIANCE + radii + radii[:, None] - distances(centres)
    coefficients, held_out = _ridge(kernel, targets, noise * DISTANCE_RIDGE)
    level, slope = (LEVEL_VARIANCE + radii) @ coefficients, coefficients.sum(0)

    def guess(wanted: Rows) -> Floats:
        chosen = points[wanted]
        sums = np.empty((len(chosen), len(targets)), np.float32)
        step = max(2**17 // len(centres), len(targets))  # a block stays in the processor's cache
        for start in range(0, len(chosen), step):
            sums[start : start + step] = distances(chosen[start : start + step]) @ coefficients
        lengths = np.sqrt(squared_lengths(chosen) + np.float32(1e-3))
        guesses: Floats = np.column_stack([np.ones_like(lengths), lengths]) @ [level, slope] - sums
        return guesses.T

    return Learner(np.hstack([held_out, guess(rows[MOST_TAUGHT:])]), guess)


def by_graph(graph: AnchorGraph, rows: Ints, targets: Floats) -> Learner:
    """Labels spread along the neighbour graph, so that a few can speak for a whole cluster."""
    links = graph.links[rows[:MOST_TAUGHT]]
    with_anchors = links @ graph.covariance
    kernel = links @ with_anchors.T
    coefficients, held_out = _ridge(kernel, targets, GRAPH_RIDGE * np.median(np.diag(kernel)))
    table = with_anchors.T @ coefficients

    def guess(wanted: Rows) -> Floats:
        return graph.at(table, wanted)

    if len(rows) > MOST_TAUGHT:
        held_out = np.hstack([held_out, guess(rows[MOST_TAUGHT:])])
    return Learner(held_out, guess, table)


def _ridge(kernel: Floats, targets: Floats, ridge: float) -> tuple[Floats, Floats]:
    """Coefficients and leave-one-out guesses (Rasmussen and Williams 2006, Eq. 5.12)."""
    from scipy.linalg import inv

    taught = targets[:, : len(kernel)]
    # SciPy takes half the time where rounding has left the matrix symmetric.
    inverse = inv((kernel + kernel.T) / 2 + ridge * np.eye(len(kernel)))
    coefficients = taught @ inverse
    held_out = taught - coefficients / np.diag(inverse)
    return np.ascontiguousarray(coefficients.T, np.float32), held_out
