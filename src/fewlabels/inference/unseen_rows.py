"""Kinds of pool row that a sampled frame may have missed, and what they could do to a metric.

A frame is drawn by the first model's predictions and scores. Its variance speaks only for the kinds
of row that it holds: it may hold none where a later model differs, and none of a slice's rows in
some stratum. By the rule of three, such a kind has up to three times `d` rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from fewlabels.inference.extremes import unreached_totals
from fewlabels.inference.totals import Evidence
from fewlabels.inference.uncertainty import assess
from fewlabels.metrics.difference import SliceDifference
from fewlabels.metrics.measure import MISSED, Measure
from fewlabels.records import Bools, Codes, Floats, Ints, Tally


def unseen_shifts(
    evidence: Evidence, measure: Measure, totals: Floats, variance: float
) -> list[tuple[float, float]]:
    """For each end: how far such rows move the metric, and how much they add to its error."""
    unseen = [*unseen_totals(evidence, measure), *unreached_totals(evidence, measure)]
    others = [totals + more for more in unseen]
    moves = np.nan_to_num([measure.value(other) - measure.value(totals) for other in others])
    shifts = []
    for side in (-1, 1):
        move, there = float((side * moves).max(initial=0)), variance
        if move:  # such rows also change how much the labels matter
            there = assess(evidence, measure, others[int((side * moves).argmax())]).variance
        shifts.append((move, max(math.sqrt(there) - math.sqrt(variance), 0)))
    return shifts


def unseen_totals(evidence: Evidence, measure: Measure) -> list[Floats]:
    """What such rows would add to the totals, with labels that help and with labels that hurt."""
    if evidence.frame.is_whole_pool or not measure.weight.any():
        return []
    if isinstance(measure, SliceDifference):  # either slice may lack rows, whatever the other does
        first, second = (unseen_totals(evidence, part) for part in measure.parts)
        return [np.append(x, 0 * x) for x in first] + [np.append(0 * x, x) for x in second]
    labels = evidence.known
    error = measure.label_type.surprising_error(
        labels.labels[0], labels.rows, measure.outputs.prediction
    )
    return [
        *_where_models_differ(evidence, measure, error),
        *_of_the_slice(evidence, measure, error),
    ]


def _where_models_differ(evidence: Evidence, measure: Measure, error: float) -> Iterator[Floats]:
    for index, part in enumerate(measure.parts):
        outputs = part.outputs
        if outputs.most_predicted is None or not part.needs_model:
            continue
        rows, predicted, mass = _missed_predictions(evidence, part, error)
        if not mass.any():
            continue
        moved = outputs.prediction.copy()
        moved[rows] = predicted
        predictions = [
            moved if i == index else p.outputs.prediction for i, p in enumerate(measure.parts)
        ]
        for labels in (predicted, outputs.prediction[rows]):
            yield _totals(measure, predictions, Tally.of(rows, labels, mass))


def _missed_predictions(
    evidence: Evidence, part: Measure, error: float
) -> tuple[Ints, Codes, Floats]:
    """Frame rows to stand in for the missed ones, with the predictions and numbers of those."""
    d, prediction, most = evidence.frame.d, part.outputs.prediction, part.outputs.most_predicted
    sparsest, limit = np.argsort(-d, kind="stable"), MISSED * d.max()
    if most is None or not len(most):  # the predictions are no classes
        return sparsest[:1], part.wrong_labels(error)[sparsest[:1]], np.array([limit])
    estimated, held = (np.bincount(prediction, w, len(most)) for w in (d, d > 0))
    # Where the pool's counts are known, the frame shows what it lacks of each class.
    mass = np.where(np.isfinite(most), most - estimated, 0)
    telling = part.positive
    if telling is None:
        telling = int(np.where(most > held, estimated, np.inf).argmin())
    mass[telling] = (most - held)[telling]
    classes, free, rows = np.flatnonzero(mass > 0), np.ones(len(d), bool), []
    for code in classes:
        rows.append(sparsest[np.argmax((free & (prediction != code))[sparsest])])
        free[rows[-1]] = False
    return np.array(rows, np.intp), classes, np.minimum(mass[classes], limit)


def _of_the_slice(evidence: Evidence, measure: Measure, error: float) -> Iterator[Floats]:
    frame = evidence.frame
    lacking: Bools = (frame.d > 1) & ~np.isin(frame.stratum, frame.stratum[measure.weight > 0])
    if not (lacking := lacking & measure.scope()).any():
        return
    rows = np.flatnonzero(lacking & (frame.d == frame.d[lacking].max()))
    predictions = [part.outputs.prediction for part in measure.parts]
    mass = MISSED * frame.d[rows] / len(rows)
    for labels in (measure.outputs.prediction, measure.wrong_labels(error)):
        yield _totals(measure, predictions, Tally.of(rows, labels[rows], mass))


def _totals(measure: Measure, predictions: list[Codes], tally: Tally) -> Floats:
    """As if the tally's rows had these predictions and the usual weight of those that count."""
    totals = []
    for part, prediction in zip(measure.parts, predictions, strict=True):
        usual = np.full(len(prediction), part.weight.sum() / max(np.count_nonzero(part.weight), 1))
        totals.append(part.imagining(prediction, usual).totals(tally))
    return np.concatenate(totals)
