"""The judge's rows as a phase of the sample.

A judged row stands for `g` frame rows, and any other for none. With `m` the beliefs that have not
seen the verdicts, `sum(d * (g * y + (1 - g) * m))` is unbiased for the total of `d * y` (Sarndal,
Swensson and Wretman 1992, section 9.6). So a round estimates the total of `d * g * y` in the usual
way, and this module adds the other term and the variance of `g`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewlabels.inference.drawing import probability_scale
from fewlabels.metrics.measure import ALL, Measure
from fewlabels.records import Beliefs, Bools, Floats, Ints, Phase, Tally

STRATUM_ROWS = 40  # judged rows that a stratum expects, at the least
SHARES = np.array([0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95])  # below 1: any row can be drawn
CAUTION = 0.03  # the part of the variance that the phase must save, as it costs small slices some
FLOOR = 0.4  # of the mean spread, which draws allow for on every row
PRIOR_ROWS = 5  # judged rows that the beliefs without verdicts count as, in a variance


def phase_of(chance: Floats, asked: Bools, d: Floats, order: Floats, before: Beliefs) -> Phase:
    """With the judged rows' weights scaled to the known count of each stratum.

    The strata are runs of `order`, which must not depend on the verdicts.
    """
    is_sampled = (chance > 0) & (chance < 1) & (d > 0)
    factor, stratum = np.ones(len(d)), np.zeros(len(d), np.int32)
    if chance[is_sampled].sum() < STRATUM_ROWS:
        is_sampled[:] = False
    else:
        stratum[is_sampled] = own = _runs(order[is_sampled], chance[is_sampled])
        inverse, behind = asked[is_sampled] / chance[is_sampled], d[is_sampled]
        estimated = np.maximum(np.bincount(own, behind * inverse), 1e-9)
        factor[is_sampled] = inverse * (np.bincount(own, behind) / estimated)[own]
    return Phase(np.where(is_sampled, chance, 1), factor, stratum, before)


def _runs(order: Floats, expected: Floats) -> Ints:
    """Rows that tie in the order stay together."""
    tie = np.unique(order, return_inverse=True)[1]
    so_far, ends, reached = np.cumsum(np.bincount(tie, expected)), [], 0.0
    while (end := int(np.searchsorted(so_far, reached + STRATUM_ROWS))) < len(so_far):
        ends.append(end)
        reached = so_far[end]
    return np.searchsorted(ends[:-1], tie)


def _centre(phase: Phase, d: Floats, mean: Floats, before: Floats) -> Floats:
    """What each row's contribution is expected to be, for all that the phase knows of it."""
    mass = d * phase.factor * (phase.chance < 1)
    shift = np.bincount(phase.stratum, mass * (mean - before))
    centre: Floats = before + (shift / np.bincount(phase.stratum, mass).clip(1e-9))[phase.stratum]
    return centre


def row_variances(
    phase: Phase, measure: Measure, gradient: Floats, beliefs: Beliefs, d: Floats
) -> tuple[Floats, Floats]:
    """Of each row's contribution: given its verdict, and were there none.

    The second is by the beliefs without verdicts, moved to what the stratum's judged rows show. The
    stratum's mean alone would credit the judge with all that tells its rows apart.
    """
    mean, variance = measure.moments(beliefs, gradient)
    before, doubt = measure.moments(phase.before, gradient)
    squares = variance + (mean - _centre(phase, d, mean, before)) ** 2
    mass = d * phase.factor * (phase.chance < 1)
    size, shown, believed = (
        np.bincount(phase.stratum, mass * x)[phase.stratum] for x in (1, squares, doubt)
    )
    kept = np.minimum(shown, believed)
    without = doubt * kept / believed.clip(1e-300) + (shown - kept) / size.clip(1e-9)
    return variance, np.where(phase.chance < 1, without, variance)


def with_best_share(
    phase: Phase, targets: Sequence[Measure], beliefs: Beliefs, d: Floats, n_labels: int
) -> Phase:
    """The share that promises the least variance at so many labels.

    It falls to 0 if the verdicts tell little, and as the labels come to outnumber them.
    """
    inside, costs = d > 0, np.zeros(len(SHARES))
    for measure in targets if (phase.chance < 1).any() else ():
        totals = measure.expected_totals(beliefs, d)
        given, without = row_variances(phase, measure, measure.gradient(totals), beliefs, d)
        if not (floor := FLOOR * float(d @ np.sqrt(without) / d.sum())) > 0:
            continue
        spread = (d * np.sqrt(np.where(phase.factor > 0, given, without) + floor**2))[inside]
        of_phase = float(d**2 * (1 / phase.chance - 1) @ (without + floor**2))
        own = SHARES**2 * of_phase
        for index, share in enumerate(SHARES):
            errors = spread * replace(phase, share=share).weight[inside]
            chance = np.minimum(1, probability_scale(errors, n_labels) * errors)
            own[index] += errors**2 @ (1 / chance - 1)
        costs += own / own[0] if own[0] > 0 else SHARES
    return replace(phase, share=float(SHARES[np.argmin(costs * (1 + CAUTION * SHARES))]))


class JudgedRows:
    """What the rounds that rest on judged rows have in common: one error, which no label mends."""

    def __init__(self, n_rows: int) -> None:
        self._phases: list[tuple[Ints | slice, Phase]] = []
        # Over the rounds: `w * d * (1 - g)`, its variance, and `w * d * share`.
        self.shortfall, self.excess, self._borrowed = np.zeros((3, n_rows))

    def weighted(self, phase: Phase | None, mass: Floats, rows: Ints | slice) -> Floats:
        """A round's `w * d` times `g`. Give the rounds in order: each has the last one's rows."""
        if phase is None or not phase.share:
            return mass
        borrowed = phase.share * mass * (phase.chance < 1)
        both = 2 * self._borrowed[rows] + borrowed
        self.excess[rows] += borrowed * both * (1 / phase.chance - 1)
        self._borrowed[rows] += borrowed
        self.shortfall[rows] += mass * (1 - phase.weight)
        self._phases = [*self._phases * (len(mass) < len(self.excess)), (rows, phase)]
        return mass * phase.weight

    @property
    def phase(self) -> Phase | None:
        """For each row, the latest that any round rests on."""
        n_rows = len(self.excess)
        if self._phases[1:] or any(len(one.chance) < n_rows for _, one in self._phases):
            (chance, factor), stratum = np.ones((2, n_rows)), np.zeros(n_rows, np.int32)
            n_strata = 0
            for rows, one in self._phases:
                chance[rows], factor[rows] = one.chance, one.factor
                stratum[rows] = one.stratum + n_strata
                n_strata += int(one.stratum.max()) + 1
            before = Beliefs.joined([(rows, one.before) for rows, one in self._phases], n_rows)
            self._phases = [(ALL, Phase(chance, factor, stratum, before, one.share))]
        return self._phases[0][1] if self._phases else None

    def tallies(self) -> list[Tally]:
        if self.phase is None or not len((before := self.phase.before).labels):
            return []
        return [Tally(ALL, before.labels, before.probability * self.shortfall)]

    def variance(
        self,
        measure: Measure,
        gradient: Floats,
        moments: tuple[Floats, Floats],
        tallies: Sequence[Tally],
        d: Floats,
    ) -> float:
        """The larger of what the answers show and what the beliefs, with these moments, imply."""
        if (phase := self.phase) is None:
            return 0.0
        (mean, variance), (before, doubt) = moments, measure.moments(phase.before, gradient)
        centre = _centre(phase, d, mean, before)
        observed = squares_about(centre, self.excess / d.clip(1e-9), measure, gradient, tallies)
        implied = float((self.excess * phase.factor) @ (variance + (mean - centre) ** 2))
        # A small slice may have no judged row.
        n_judged = np.count_nonzero(phase.factor * self.excess * measure.weight * measure.scope())
        unseen = max(float(self.excess @ doubt) - implied, 0)
        implied += unseen * PRIOR_ROWS / (PRIOR_ROWS + int(n_judged))
        return max(observed, implied)


def squares_about(
    centre: Floats, factor: Floats, measure: Measure, gradient: Floats, tallies: Sequence[Tally]
) -> float:
    """The estimated pool total of `factor * (contribution - centre)**2`."""
    total = 0.0
    for tally in tallies:
        values = measure.contributions(tally.rows, tally.labels, gradient) - centre[tally.rows]
        total += float(np.einsum("sn,sn,sn->n", tally.mass, values, values) @ factor[tally.rows])
    return total
