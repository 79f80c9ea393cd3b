"""Drawing a round: distinct rows with known probabilities, queued in random order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewlabels.records import Bools, Floats, Frame, Ints


class Draw(NamedTuple):
    rows: Ints
    probability: Floats
    scale: float


class Wave(NamedTuple):
    """Rows drawn together for a further phase: a judge's verdict, or an expert's review."""

    chance: Floats  # each row's, of being drawn now if not drawn before
    queue: Ints  # in random order
    frame: Frame | None = None  # if it was not the study's: the rows that had an answer to review


def draw_wave(
    weights: Floats, available: Bools, size: int, order: Floats | None, rng: np.random.Generator
) -> Wave:
    """As `draw_round`. The weights must ignore what earlier waves found, so that a row's chances
    in all of them can be multiplied.
    """
    draw = draw_round(weights, available, size, order, rng)
    return Wave(np.minimum(1, draw.scale * weights), draw.rows)


def reached_chances(waves: Sequence[Wave], answered: Bools) -> tuple[Floats, list[Ints]]:
    """Each row's chance of being reached in any wave, and each wave as far as its last answer."""
    chance, undrawn, reached = np.zeros(len(answered)), np.ones(len(answered)), []
    for wave in waves:
        end = int(np.flatnonzero(answered[wave.queue]).max(initial=-1)) + 1
        chance += undrawn * wave.chance * end / len(wave.queue)
        undrawn *= 1 - wave.chance
        reached.append(wave.queue[:end])
    return chance, reached


def probability_scale(weights: Floats, size: int) -> float:
    """The factor with which `min(1, factor * weights)` sums to `size`."""
    if size >= len(weights):
        return 2 / float(weights.min())
    scale = size / float(weights.sum())
    if scale * weights.max() <= 1:
        return scale
    parted = np.partition(weights, len(weights) - size)
    largest = np.sort(parted[-size:])
    # With the j largest capped at 1, the others share size - j draws.
    scales = np.arange(1, size + 1) / (parted[:-size].sum() + np.cumsum(largest))
    return float(scales[scales * largest <= 1][-1])


def draw_round(
    weights: Floats, available: Bools, size: int, order: Floats | None, rng: np.random.Generator
) -> Draw:
    """Draw `size` of the available rows, spread evenly along `order` (ties fall at random)."""
    rows = rng.permutation(np.flatnonzero(available))
    if order is not None:
        rows = rows[np.argsort(order[rows], kind="stable")]
    row_weights = weights[rows].astype(np.float64)
    scale = probability_scale(row_weights, size)
    probability = np.minimum(1.0, scale * row_weights)
    certain, open_ = np.flatnonzero(probability >= 1), np.flatnonzero(probability < 1)
    remaining = min(size, len(rows)) - len(certain)
    chosen = np.concatenate([certain, open_[_ordered_pivotal(probability[open_], remaining, rng)]])
    rng.shuffle(chosen)
    return Draw(rows[chosen], probability[chosen], scale)


def _ordered_pivotal(probability: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Ordered pivotal sampling, as Deville's systematic design (Chauvet 2012).

    The rows lie end to end on [0, size), and each unit interval picks one. A row that straddles
    two intervals is never picked twice, and keeps its probability.
    """
    ends = np.cumsum(probability)
    chosen = np.empty(size, dtype=np.intp)
    for unit, (first, second) in enumerate(rng.random((size, 2))):
        straddler = int(np.searchsorted(ends, unit, side="right"))
        after = min(float(ends[straddler]) - unit, 1.0)
        before = float(probability[straddler]) - after
        chance = 0.0 if unit and chosen[unit - 1] == straddler else after / (1 - before)
        point = unit + after + second * (1 - after)
        later = min(int(np.searchsorted(ends, point, side="right")), len(ends) - 1)
        chosen[unit] = straddler if first < chance else later
    return chosen
