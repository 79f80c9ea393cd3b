"""The fewest further labels that would bring each of a leader's leads to a given margin."""

from __future__ import annotations

import numpy as np

from fewlabels.inference.leads import Leads, Tangents, some_of
from fewlabels.metrics import constants
from fewlabels.records import Beliefs, Floats, Ints

CRITICAL = 3.7  # about what a decision asks of a lead, in standard errors
NONE_SEEN = 6.0  # and in unwelcome answers, by Poisson's bound
USUAL_ALPHA = 0.05
SAMPLE_ROWS = 10_000  # on which the multipliers are found
TURNS = 20
CAUTION = 0.5  # standard errors by which a lead is taken to be smaller than it looks


def goals_for(leads: Leads, believed: Floats, within: float) -> Floats:
    """The margin that would decide each lead, going by its estimate and the `believed` one.

    A lead is known only to within its error, so none is taken to need a margin of next to 0.
    """
    errors = np.sqrt(np.nan_to_num(leads.variance))
    gaps = np.nan_to_num((leads.value + believed) / 2)
    goals = np.hypot((gaps - CAUTION * errors).clip(0) + within, errors[gaps.argmin()])
    above_zero: Floats = np.maximum(goals, 1e-3 * (goals.max() or 1))
    return above_zero


def lacking(leads: Leads, goals: Floats) -> Floats:
    """The share of the precision that each goal takes which its lead does not have yet."""
    alpha, goals = USUAL_ALPHA / len(goals), np.maximum(goals - leads.slack, goals / 100)
    has = leads.critical(alpha) ** 2 * (leads.variance + leads.growth.clip(0) * goals) / goals**2
    has = np.maximum(has, -np.log(alpha) * leads.surprise / goals)
    has[np.isnan(has) | (leads.slack > goals)] = np.inf
    shares: Floats = 1 - 1 / np.fmax(has, 1)
    return shares


def planned_chances(
    tangents: Tangents,
    beliefs: Beliefs,
    pairs: tuple[int, Ints],
    d: Floats,
    goals: Floats,
    shares: Floats,
) -> Floats:
    """Each row's chance in the smallest sample that gives the leads these `shares` of the precision
    that their `goals` take. `d` is 0 for a row that cannot be drawn.

    A lead's margin is within its goal if `sum(cost * (1 / p - 1)) <= 1` for two costs: that of the
    score test, and that of Poisson's bound. The best `p` is `min(1, sqrt(multipliers . costs))`
    (Bethel 1989), and the multipliers are found by Chromy's iteration.
    """
    rows, chances = np.flatnonzero(d), np.zeros(len(d))
    if not len(rows):
        return chances
    costs: Floats = np.empty((2, len(goals), len(rows)), np.float32)
    for some in tangents.blocks(np.arange(len(rows))):
        costs[:, :, some[0] : some[-1] + 1] = tangents.at(rows[some], beliefs).doubts(*pairs)[1:]
    size = d[rows].astype(np.float32)
    per_drop = 1 / np.maximum(goals * (costs[1] @ size), 1e-30)
    costs[1] **= 2
    costs[0] *= (CRITICAL / goals)[:, None] ** 2
    costs[1] *= per_drop[:, None]
    costs[0] += CRITICAL**2 * constants.SURPRISE_SHARE * costs[1]
    costs[1] *= NONE_SEEN
    costs *= shares[:, None]
    costs = costs.reshape(-1, len(rows))
    costs *= size**2

    sample = costs[:, some_of(np.arange(len(rows)), SAMPLE_ROWS)]
    thinning = len(rows) / sample.shape[1]
    # From all rows, as the sample may miss the few on which two candidates differ.
    multipliers = np.array([np.sqrt(own).sum() ** 2 for own in costs]) / len(costs)
    for _ in range(TURNS):
        inverse = 1 / np.sqrt(multipliers @ sample + np.float32(1e-20)).clip(max=1)
        # With the rows' own costs on both sides, a sample that is nearly all rows converges too.
        ratio = thinning * (sample @ inverse) / (1 + thinning * sample.sum(1))
        spent = thinning * (sample @ (inverse - 1))
        multipliers *= np.where(ratio > 0, ratio * np.sqrt(spent.clip(0.1, 10)), 1).astype("f4")
    chances[rows] = np.sqrt(multipliers @ costs).clip(max=1)
    return chances
