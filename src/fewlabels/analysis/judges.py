"""What the judges alone make of a metric, to stand beside the corrected figure."""

from __future__ import annotations

import math

import numpy as np

from fewlabels.metrics.measure import Measure
from fewlabels.records import Tally
from fewlabels.results import JudgeFigure, Note
from fewlabels.snapshot.snapshot import Snapshot


def judge_figures(
    snapshot: Snapshot, measure: Measure, value: float, low: float, high: float
) -> tuple[JudgeFigure, ...]:
    """A judge's own figure needs no label, so the difference is as sure as the true figure is.

    There are none for a judge's agreement with the labels.
    """
    if _is_agreement(measure):
        return ()
    d, found = snapshot.frame().d, []
    for number, model in enumerate(snapshot.settings.roles.models):
        if not model.is_judge:
            continue
        judge = snapshot.outputs(number)
        rows = np.flatnonzero(d if judge.has_verdict is None else d * judge.has_verdict)
        own = measure.value(measure.totals(Tally.of(rows, judge.prediction[rows], d[rows])))
        if not math.isnan(own):
            found.append(JudgeFigure(judge.name, own, own - value, own - high, own - low))
    return tuple(found)


def judge_notes(
    snapshot: Snapshot, measure: Measure, judges: tuple[JudgeFigure, ...]
) -> list[Note]:
    """Their figures in words or, for a judge's agreement, which rows that leaves out."""
    if not _is_agreement(measure):
        return [Note(str(judge), "judge", judge.value) for judge in judges]
    given = [part.outputs.has_verdict for part in measure.parts]
    gaps = [~rows for rows in given if rows is not None]
    d = snapshot.frame().d
    if not gaps or not (share := d @ np.logical_or.reduce(gaps) / d.sum()):
        return []
    return [Note(f"Only rows with a verdict count here. In the pool, {100 * share:.2g}% lack one.")]


def _is_agreement(measure: Measure) -> bool:
    return any(part.needs_model and part.outputs.kind == "judge" for part in measure.parts)
