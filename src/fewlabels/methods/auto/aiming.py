"""Weights for naming the best: rows count by what they tell of the leader's doubtful leads."""

from __future__ import annotations

import numpy as np

from fewlabels.inference.design import with_floor
from fewlabels.inference.leads import Standings, Tangents
from fewlabels.inference.planning import SAMPLE_ROWS, goals_for, lacking, planned_chances
from fewlabels.methods.base import Contest
from fewlabels.records import Beliefs, Floats

UNIFORM = 0.08  # of the draws go to any row, so that each candidate's own figure can be read
KEPT_IN_SIGHT = 0.15  # of its first need, for a rival that is ruled out: the leader may change


def contest_weights(
    contest: Contest, beliefs: Beliefs, d: Floats, cost: Floats | None, is_blank: bool
) -> Floats:
    """Those of the smallest sample that would decide. `is_blank` ignores all labels."""
    candidates, evidence = contest.candidates, contest.evidence()
    totals = [measure.expected_totals(beliefs, d) for measure in candidates.measures]
    values = [m.value(own) for m, own in zip(candidates.measures, totals, strict=True)]
    believed = candidates.sign * np.array(values)
    believed[np.isnan(believed)] = np.nanmin([*believed, 0])
    first, tangents = int(believed.argmax()), Tangents(candidates, totals, evidence.known)
    rivals = np.delete(np.arange(len(believed)), first)
    thrift = 1.0 if cost is None else 1 / np.sqrt(cost)
    if is_blank or not (evidence.steps and evidence.known.labels.size):
        rows = np.flatnonzero(d)
        stakes = tangents.stakes(rows, beliefs, first, rivals)
        priority = np.zeros(len(d))
        priority[rows] = np.sqrt(stakes.sum(0))
        return with_floor(priority * thrift, d, UNIFORM)
    standings = Standings(evidence, candidates, SAMPLE_ROWS)
    leads = standings.leads(np.full(len(rivals), first), rivals)
    if (behind := np.nan_to_num(leads.value) + believed[first] - believed[rivals]).min() < 0:
        first = int(rivals[behind.argmin()])
        rivals = np.delete(np.arange(len(believed)), first)
        leads = standings.leads(np.full(len(rivals), first), rivals)
    goals = goals_for(leads, believed[first] - believed[rivals], contest.within)
    shares = np.maximum(lacking(leads, goals), KEPT_IN_SIGHT)
    chances = planned_chances(
        tangents, beliefs, (first, rivals), d * ~evidence.answered, goals, shares
    )
    return with_floor(chances * thrift / np.maximum(d, 1), d, UNIFORM)
