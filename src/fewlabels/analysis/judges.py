"""What the judges alone make of a metric, to stand beside the corrected figure."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.inference.uncertainty import critical_value
from fewlabels.metrics.measure import Measure
from fewlabels.records import Floats, Outputs, Tally, is_cant_tell
from fewlabels.results import JudgeFigure, Note
from fewlabels.snapshot.quantity import Quantity, measure_of
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.systems import originals


def judge_figures(
    snapshot: Snapshot,
    quantity: Quantity,
    measure: Measure,
    value: float,
    low: float,
    high: float,
    level: float,
) -> tuple[JudgeFigure, ...]:
    """A judge's own figure needs no label, so the difference is as sure as the true figure is,
    but for the error of a judge that was run on a sample. There are none for a judge's agreement.
    """
    if _is_agreement(measure):
        return ()
    d, found, models = snapshot.frame().d, [], enumerate(snapshot.settings.roles.models)
    judges: list[tuple[Outputs, Floats]] = [
        (snapshot.outputs(n), np.ones(len(d))) for n, model in models if model.is_judge
    ]
    if (verdicts := snapshot.verdicts) is not None:
        judges += [(judge, verdicts.weight) for judge in verdicts.judges]
    if judges and snapshot.settings.roles.item:  # each copy of an output has its own verdict
        measure = measure_of(snapshot, replace(quantity, shares_labels=False))
    for judge, weight in judges:
        rows = np.flatnonzero(d * weight * (1 if judge.has_verdict is None else judge.has_verdict))
        said, mass = judge.prediction[rows], (d * weight)[rows]
        totals = measure.totals(Tally.of(rows, said, mass))
        if math.isnan(own := measure.value(totals)):
            continue
        effects = mass * measure.contributions(rows, said[None], measure.gradient(totals))[0]
        error = critical_value(level) * math.sqrt(effects**2 @ (1 - 1 / weight[rows]).clip(0))
        below, above = (math.hypot(margin, error) for margin in (high - value, value - low))
        off = own - value
        found.append(JudgeFigure(judge.name, own, off, off - below, off + above))
    return tuple(found)


def judge_notes(
    snapshot: Snapshot, measure: Measure, judges: tuple[JudgeFigure, ...]
) -> list[Note]:
    """Their figures in words or, for a judge's agreement, which rows that leaves out."""
    if not _is_agreement(measure):
        return [Note(str(judge), "judge", judge.value) for judge in judges]
    given = [part.outputs.has_verdict for part in measure.parts]
    gaps = [~rows for rows in given if rows is not None]
    d = snapshot.evidence.frame.d
    texts, firsts = [], originals(snapshot)
    if gaps and (share := d @ np.logical_or.reduce(gaps) / d.sum()):
        texts += [f"Only rows with a verdict count here. In the pool, {100 * share:.2g}% lack one."]
    if any(
        (one.outputs.prediction != one.outputs.prediction[firsts]).any() for one in measure.parts
    ):
        texts += ["Equal outputs have unequal verdicts. This is about that of each first copy."]
    return list(map(Note, texts))


def _is_agreement(measure: Measure) -> bool:
    return any(part.needs_model and part.outputs.kind == "judge" for part in measure.parts)


def verdict_table(snapshot: Snapshot) -> pa.Table:
    verdicts, found = snapshot.verdicts, []
    if verdicts is None:
        raise FewlabelsError("No judge has given a verdict. Run one with run-judge (run_judge).")
    weight = verdicts.weight * snapshot.frame().d
    for judge in verdicts.judges:
        rows = np.flatnonzero(~is_cant_tell(judge.given()))
        words = [snapshot.words(row, judge.prediction[row]) for row in rows.tolist()]
        sure = np.full(len(rows), np.nan) if judge.score is None else judge.score[rows]
        columns = {
            "id": snapshot.column(snapshot.settings.roles.id).take(rows),
            "judge": [judge.name] * len(rows),
            "verdict": words,
            "confidence": pa.array(sure, from_pandas=True),
            "weight": weight[rows],
        }
        found.append(pa.table(columns))
    return pa.concat_tables(found)
