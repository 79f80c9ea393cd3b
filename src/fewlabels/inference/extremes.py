"""The labels that would move a metric furthest, for rows that the sample says nothing about."""

from __future__ import annotations

import numpy as np

from fewlabels.inference.totals import Evidence
from fewlabels.metrics.measure import Measure
from fewlabels.records import Codes, Floats, Ints, Tally

MOST_OPTIONS = 1 << 22  # candidate labels times rows
MOST_TURNS = 32  # in which rows choose their labels, for an average over classes
PASSES = 2


def extreme_labels(
    evidence: Evidence,
    measure: Measure,
    rows: Ints,
    candidates: Codes | None = None,
    own_mass: Floats | None = None,
) -> tuple[Codes, Codes]:
    """The labels that make the metric lowest, and highest, for rows that count as "can't tell".

    Each row starts spread over its candidates, and then takes the one that the metric's slope
    favours. For a ratio that is Dinkelbach's iteration. An average over classes is hurt most by
    errors in many classes, so there the rows take turns.
    """
    given = measure.possible_labels(rows, evidence.known) if candidates is None else candidates
    options = np.broadcast_to(given, (len(given), len(rows)))
    known = measure.totals(evidence.known)
    totals = measure.sum(evidence.tallies) if evidence.shares else known
    mass: Floats = evidence.answer_mass[rows] if evidence.shares else np.ones(len(rows))
    mass = mass if own_mass is None else own_mass
    turns = np.array_split(
        np.arange(len(rows)), min(len(rows), MOST_TURNS if measure.averages_classes else 1)
    )

    def added(turn: Ints, labels: Codes) -> Floats:
        shares = np.broadcast_to(mass[turn] / len(labels), labels.shape)
        return measure.totals(Tally(rows[turn], labels, shares))

    def extreme(sign: int) -> Codes:
        chosen: Codes = options[0].copy()
        parts = [added(turn, options[:, turn]) for turn in turns]
        for number, turn in [*enumerate(turns)] * PASSES:
            more = sum(parts)
            gradient = measure.gradient(measure.feasible(totals + more, known + 1e-9 * more))
            effects = measure.contributions(rows[turn], options[:, turn], gradient)
            chosen[turn] = options[(sign * effects).argmax(0), turn]
            parts[number] = added(turn, chosen[None, turn])
        return chosen

    return extreme(-1), extreme(1)


def unreached_totals(evidence: Evidence, measure: Measure) -> list[Floats]:
    """What the added rows that no answered round drew from would add, at worst and at best."""
    if not evidence.unreached @ measure.weight:
        return []
    rows = np.flatnonzero(evidence.unreached * measure.weight)
    candidates, mass = measure.possible_labels(rows, evidence.known), evidence.unreached[rows]
    if len(candidates) * len(rows) > MOST_OPTIONS:
        candidates = np.vstack(
            [
                np.broadcast_to(labels, len(measure.weight))[rows]
                for labels in measure.surprises(evidence.known)
            ]
        )
    extremes = extreme_labels(evidence, measure, rows, candidates, mass)
    return [measure.totals(Tally.of(rows, labels, mass)) for labels in extremes]
