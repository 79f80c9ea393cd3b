"""Estimates of a study's metrics, named as the user knows them."""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Real

import numpy as np
import pyarrow as pa

from fewlabels.analysis.measures import make_measure
from fewlabels.errors import FewlabelsError
from fewlabels.inference import estimation
from fewlabels.inference.uncertainty import critical_value
from fewlabels.metrics.measure import Measure
from fewlabels.metrics.registry import bind, find_metric
from fewlabels.metrics.row_means import cell_share
from fewlabels.records import Estimate
from fewlabels.study.file import StudyFile
from fewlabels.study.fitting import study_method, study_task

CELLS_WITH_INTERVALS = 144


def checked_level(confidence_level: float) -> float:
    if not isinstance(confidence_level, Real) or not 0 < confidence_level < 1:
        raise FewlabelsError(
            f"confidence_level must lie between 0 and 1, such as 0.95, not {confidence_level!r}."
        )
    return float(confidence_level)


def estimate_measure(
    file: StudyFile, measure: Measure, confidence_level: float = 0.95, estimator: str = "default"
) -> Estimate:
    """Make the measure and call this within one `reading()`, so that both see the same rows."""
    level = checked_level(confidence_level)
    if estimator == "default":
        result = estimation.estimate(file.evidence(), measure, level)
    elif estimator == "published":
        result = _published(file, measure, level)
    else:
        raise FewlabelsError(f'estimator is "default" or "published", not {estimator!r}.')
    return named(file, measure, result)


def named(file: StudyFile, measure: Measure, result: Estimate) -> Estimate:
    several = len(file.settings.roles.models) > 1
    return replace(
        result,
        pos_label=file.label(measure.positive),
        model=measure.outputs.name if several else None,
    )


def _published(file: StudyFile, measure: Measure, level: float) -> Estimate:
    evidence = file.evidence()
    blank = estimation.blank_estimate(evidence, measure, level)
    if not blank.n_labels:
        return replace(blank, notes=("Undefined: there are no labels yet.",))
    value, error, note = study_method(file).published(study_task(file), evidence.history, measure)
    if math.isnan(value):
        return replace(blank, notes=(f"Undefined: {measure.undefined}.", note))
    if not error > 0:  # an error of 0 only says that the sample has shown no variety yet
        caveat = (
            "It comes with no interval, and seed labels can bias it. The default has neither fault."
        )
        return replace(blank, value=value, notes=(note, caveat))
    reach = critical_value(level) * error
    low, high = np.clip([value - reach, value + reach], *measure.limits).tolist()
    caveat = "This is the paper's interval, which is too narrow when errors are rare."
    return replace(blank, value=value, low=low, high=high, std_error=error, notes=(note, caveat))


def usual_metrics(file: StudyFile) -> list[str]:
    """The study's metrics, then those that people expect beside them."""
    settings = file.settings
    if not settings.classes:
        companions = ["rmse", "mae"]
    elif settings.positive is not None:
        companions = ["accuracy", "precision", "recall", "f1"]
    else:
        companions = ["accuracy", "macro_f1"]
    return list(dict.fromkeys([*settings.metrics, *companions]))


def _require_classes(file: StudyFile, what: str) -> None:
    if not file.settings.classes:
        raise FewlabelsError(f"This study is a regression, which has no {what}.")


def per_class(
    file: StudyFile, metric: str, beta: float | None, model: str | None, confidence_level: float
) -> list[Estimate]:
    _require_classes(file, "classes")
    if not find_metric(metric).needs_positive:
        raise FewlabelsError(
            f"{metric} is not about one class. Use precision, recall, f1, fbeta, specificity or "
            "prevalence."
        )
    with file.database.reading():
        measures = (
            make_measure(file, metric, pos_label=label, beta=beta, model=model)
            for label in file.settings.classes
        )
        return [estimate_measure(file, measure, confidence_level) for measure in measures]


def confusion_matrix(file: StudyFile, model: str | None, confidence_level: float) -> pa.Table:
    """Every cell; with more than 12 classes, the 144 cells that most labels fell in."""
    _require_classes(file, "confusion matrix")
    with file.database.reading():
        accuracy, evidence = make_measure(file, "accuracy", model=model), file.evidence()
        classes, known = file.settings.classes, evidence.known
    n_classes, outputs = len(classes), accuracy.outputs
    cell_of_label = known.labels[0].astype(int) * n_classes + outputs.prediction[known.rows]
    counts = np.bincount(cell_of_label, minlength=n_classes**2)
    cells = np.sort(np.argsort(-counts, kind="stable")[:CELLS_WITH_INTERVALS])
    if len(counts) > CELLS_WITH_INTERVALS:
        cells = cells[counts[cells] > 0]
    actual, predicted = np.divmod(cells, n_classes)
    results = []
    for row, column in zip(actual.tolist(), predicted.tolist(), strict=True):
        cell = cell_share(column, row)
        measure = bind(
            "share", outputs, n_classes, positive=row, weight=accuracy.weight, metric=cell
        )
        results.append(estimation.estimate(evidence, measure, checked_level(confidence_level)))
    names = pa.array(classes if len({type(label) for label in classes}) == 1 else map(str, classes))
    return pa.table(
        {
            "label": names.take(actual),
            "prediction": names.take(predicted),
            "share": pa.array([result.value for result in results], pa.float64()),
            "low": pa.array([result.low for result in results], pa.float64()),
            "high": pa.array([result.high for result in results], pa.float64()),
            "n_labels": counts[cells],
        }
    )
