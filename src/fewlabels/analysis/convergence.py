"""The estimate as it stood at earlier moments of a study."""

from __future__ import annotations

import numpy as np

from fewlabels.analysis.estimates import estimate_measure
from fewlabels.inference import estimation
from fewlabels.inference.totals import Evidence
from fewlabels.results import Estimate
from fewlabels.snapshot.quantity import Quantity, measure_of
from fewlabels.snapshot.snapshot import Snapshot

MOST_POINTS = 20
OUT_OF_TURN = 0.05  # the share of a moment's answers that may have overtaken others

Point = tuple[int, Estimate]  # drawn rows answered, and the estimate then


def convergence(snapshot: Snapshot, quantity: Quantity) -> list[Point]:
    """The last point is the present."""
    measure, standing = measure_of(snapshot, quantity), snapshot.replay.standing
    random_sample = standing.keys() & set(snapshot.random_sample)
    shown = [d.row for d in snapshot.draws if d.state == "shown"]
    turn = {row: index for index, row in enumerate(row for row in shown if row in standing)}
    first_answer: dict[int, int] = {}
    for event in snapshot.events:
        if event.row in turn or event.row in random_sample:
            first_answer.setdefault(event.row, event.number)
    if not first_answer:
        return []
    now = estimate_measure(snapshot, measure, quantity.level)
    if snapshot.is_reviewed:  # the earlier figures were about other labels
        return [(len(first_answer), now)]
    asked, numbers = [row for row in first_answer if row in turn], list(first_answer.values())
    moments = {first_answer[asked[count - 1]] for count in _moments([turn[row] for row in asked])}
    if random_sample:  # they come all at once, in no random order
        moments.add(max(first_answer[row] for row in random_sample))
    points = []
    for moment in sorted(moments - {numbers[-1]}):
        then = estimation.estimate(Evidence(snapshot.history(moment)), measure, quantity.level)
        points.append((numbers.index(moment) + 1, then))
    return [*points, (len(numbers), now)]


def _moments(turns: list[int]) -> list[int]:
    """Evenly spread counts of answers at which they were a fair sample.

    Halfway through a batch that was told in another order, say sorted by label, they are not.
    """
    if not turns:
        return []
    first = min(estimation.FEW_LABELS, len(turns) // 2)
    counts = np.arange(1, len(turns) + 1)
    overtaken = np.maximum.accumulate(turns) + 1 - counts
    fair = counts[(overtaken <= OUT_OF_TURN * counts) & (counts >= first)]
    wanted = np.linspace(fair[0], len(turns), MOST_POINTS)
    return sorted(set(fair[np.searchsorted(fair, wanted)].tolist()))
