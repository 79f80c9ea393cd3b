"""A pool that grew: how a round is shared among its parts, and what each round says of each.

A round is cut to a few parts. Each gets a share of the draws that ignores the labels' values, so
the rounds' weights within a part do too, and every part's total stays unbiased.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewlabels.metrics.measure import Measure
from fewlabels.records import Beliefs, Bools, Fit, Floats, Frame, History, Ints, Phase, Round

# A round leaves out a part whose labels it would not multiply by this. So a part is in a number of
# rounds that goes with the logarithm of its labels, and so does all that is stored about it.
LEAST_GROWTH = 1.15
OTHER_AIMS = 0.02  # of the need goes by a part's size, so that other metrics can be read later


class Scope(NamedTuple):
    """What a round could draw from."""

    fit: Fit  # of these rows
    rows: Ints | slice

    @classmethod
    def of(cls, history: History, round_: Round) -> Scope:
        fit = history.own_fit(round_.fit)
        return cls(fit, slice(len(fit.weights)) if fit.rows is None else fit.rows)

    def places(self, rows: Ints) -> Ints:
        """Among its own rows, of those of these that it has."""
        if isinstance(self.rows, slice):
            return np.extract(rows < self.rows.stop, rows)
        rows = rows[(self.rows[0] <= rows) & (rows <= self.rows[-1])]
        places = np.searchsorted(self.rows, rows)
        return np.extract(self.rows[places] == rows, places)

    def chances(self, round_: Round) -> Floats:
        return round_.kept * np.clip(round_.scale * self.fit.weights.astype(np.float64), 1e-300, 1)

    def beliefs(self, history: History, round_: Round) -> Beliefs:
        is_corrected = round_.correction is not None and history.correction is not None
        return history.beliefs(round_).of(self.rows) if is_corrected else self.fit.beliefs


def part_counts(history: History, round_: Round) -> tuple[Floats, Floats]:
    """For each part: the round's expected draws, and the frame rows that it could draw."""
    frame, size = history.frames[round_.frame], len(round_.rows)
    if frame.part is None:
        left = np.count_nonzero(frame.d) - np.count_nonzero(frame.d[round_.answered_before])
        return np.array([float(size)]), np.array([float(left)])
    scope = Scope.of(history, round_)
    is_open = (frame.d[scope.rows] > 0) & (scope.fit.weights > 0)
    is_open[scope.places(round_.answered_before)] = False
    draws = by_part(frame, scope.chances(round_) * is_open, scope.rows)
    return draws * size / (draws.sum() or 1), by_part(frame, is_open, scope.rows)


def expected_draws(history: History) -> Floats:
    """In each part, over all rounds."""
    start = np.zeros(history.frames[-1].n_parts)
    return sum((part_counts(history, round_)[0] for round_ in history.rounds), start)


def by_part(frame: Frame, values: Floats | Bools, rows: Ints | slice = slice(None)) -> Floats:
    """The sums of these rows' values."""
    if frame.part is None:
        return np.array([values.sum()], np.float64)
    return np.asarray(np.bincount(frame.part[rows], values, frame.n_parts), np.float64)


def for_rows(frame: Frame, values: Floats, rows: Ints | slice = slice(None)) -> Floats | float:
    """Each row's part's value."""
    return float(values[0]) if frame.part is None else values[frame.part[rows]]


def needs(frame: Frame, targets: Iterable[Measure]) -> Floats:
    """Each part's share of the labels by Neyman's rule, were all labels equally noisy."""
    squares = np.zeros(len(frame.d))
    for measure in targets:
        for one in measure.parts:
            weight = one.weight * measure.scope()
            squares += np.square(weight / (frame.d @ weight or 1))
    need, size = by_part(frame, frame.d * np.sqrt(squares)), by_part(frame, frame.d)
    shares: Floats = (1 - OTHER_AIMS) * need / (need.sum() or 1) + OTHER_AIMS * size / size.sum()
    return shares


def allot(need: Floats, had: Floats, size: float, growth: float = LEAST_GROWTH) -> Floats:
    """`size` more labels, for the parts that have had the least of what they need."""
    wanting = np.flatnonzero(need)
    wanting = wanting[np.argsort(had[wanting] / need[wanting], kind="stable")]
    level = (size + np.cumsum(had[wanting])) / np.cumsum(need[wanting])
    gains = level * need[wanting] >= growth * had[wanting]
    n_parts = max(int(np.append(gains, False).argmin()), 1)
    more, chosen = np.zeros(len(need)), wanting[:n_parts]
    more[chosen] = level[n_parts - 1] * need[chosen] - had[chosen]
    return more


def further_labels(
    history: History, design: Fit, targets: Iterable[Measure], measure: Measure, afresh: int
) -> int:
    """Those that bring the variance to what `design` has with `afresh` labels alone."""
    frame, had = history.frames[-1], expected_draws(history)
    need, size = needs(frame, targets), by_part(frame, frame.d)
    noise = by_part(frame, frame.d * measure.weight * measure.scope()) ** 2

    def variance(labels: Floats) -> float:
        return float(noise @ np.maximum(1 / np.maximum(labels, 1e-9) - 1 / size, 0))

    shares = by_part(frame, design.weights)
    wanted = variance(afresh * shares / shares.sum())
    counts = np.unique(np.geomspace(1, size.sum(), 500).round())
    enough = (n for n in counts if variance(had + allot(need, had, n, growth=1)) <= wanted)
    return int(next(enough, counts[-1]))


def cut_fit(fit: Fit, frame: Frame, available: Bools, draws: Floats) -> Fit:
    """The fit on the parts that get draws, with weights that give each part its own."""
    assert frame.part is not None
    rows = np.flatnonzero(draws[frame.part] > 0)
    part, weights = frame.part[rows], fit.weights[rows].astype(np.float64)
    sums = by_part(frame, weights * available[rows], rows)
    weights *= draws[part] / sums[part]
    # Part by part, so that each gets its draws to within one.
    tie = np.zeros(len(rows)) if fit.order is None else np.unique(fit.order[rows], False, True)[1]
    order = part * (tie.max() + 1.0) + tie
    if (phase := fit.phase) is not None:
        before = phase.before.of(rows)
        phase = Phase(
            phase.chance[rows], phase.factor[rows], phase.stratum[rows], before, phase.share
        )
    return replace(
        fit,
        beliefs=fit.beliefs.of(rows),
        weights=weights / weights.max(),
        order=order,
        state={},
        phase=phase,
        rows=rows,
    )
