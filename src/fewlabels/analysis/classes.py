"""Figures class by class: each against the rest, and the confusion matrix."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fewlabels.analysis.estimates import estimate, estimate_measure
from fewlabels.errors import FewlabelsError
from fewlabels.metrics.registry import METRICS, bind, with_model
from fewlabels.metrics.row_means import cell_share
from fewlabels.questions.base import serving
from fewlabels.records import Ints
from fewlabels.results import Estimate, note_cell
from fewlabels.snapshot.quantity import Quantity, binding_of, metric_of
from fewlabels.snapshot.snapshot import Snapshot

CELLS_WITH_INTERVALS = 144


def _lacking(snapshot: Snapshot, what: str) -> FewlabelsError:
    return FewlabelsError(f"This is {snapshot.label_type.study_kind}, which has no {what}.")


def has_confusions(snapshot: Snapshot) -> bool:
    return bool(snapshot.model_names and serving(snapshot.label_type, cell_share(0, 0)))


def per_class(snapshot: Snapshot, quantity: Quantity) -> list[Estimate]:
    if not snapshot.label_type.offered:
        raise _lacking(snapshot, "classes")
    metric = metric_of(snapshot, quantity)
    if not (metric.needs_positive or metric.takes_positive):
        fitting = [name for name, m in METRICS.items() if m.needs_positive or m.takes_positive]
        raise FewlabelsError(
            f"{metric.name} is not about one class. Use one of: {', '.join(fitting)}."
        )
    return [
        estimate(snapshot, replace(quantity, pos_label=label))
        for label in snapshot.label_type.offered
    ]


def confusion_matrix(snapshot: Snapshot, quantity: Quantity) -> pa.Table:
    """Every cell; with more than 12 classes, the 144 cells that most labels fell in."""
    binding = with_model(binding_of(snapshot, quantity), "A confusion matrix")
    if not has_confusions(snapshot):
        raise _lacking(snapshot, "confusion matrix")
    evidence = snapshot.evidence
    classes, known = snapshot.settings.classes, evidence.known
    n_classes, outputs = len(classes), binding.outputs
    cell_of_label = known.labels[0].astype(int) * n_classes + outputs.prediction[known.rows]
    counts = np.bincount(cell_of_label[binding.weight[known.rows] > 0], minlength=n_classes**2)
    codes = snapshot.label_type.offered_codes
    every = (codes[:, None] * n_classes + codes).ravel()
    cells = np.sort(every[np.argsort(-counts[every], kind="stable")[:CELLS_WITH_INTERVALS]])
    if len(every) > CELLS_WITH_INTERVALS:
        cells = cells[counts[cells] > 0]
    actual, predicted = np.divmod(cells, n_classes)
    results = []
    for row, column in zip(actual.tolist(), predicted.tolist(), strict=True):
        measure = bind(cell_share(column, row), replace(binding, positive=row))
        results.append(estimate_measure(snapshot, measure, quantity.level))
    names = pa.array(classes if len({type(label) for label in classes}) == 1 else map(str, classes))
    return pa.table(
        {
            "label": names.take(actual),
            "prediction": names.take(predicted),
            "share": pa.array([result.value for result in results], pa.float64()),
            "low": pa.array([result.low for result in results], pa.float64()),
            "high": pa.array([result.high for result in results], pa.float64()),
            "n_labels": counts[cells],
            "note": pa.array(map(note_cell, results), pa.string()),
        }
    )


def labels_by_class(snapshot: Snapshot) -> Ints:
    labels = snapshot.evidence.known.labels[0]
    counts = snapshot.label_type.rows_by_class(labels)
    return counts[snapshot.label_type.offered_codes]
