"""From a metric's name to a measure on a study's rows."""

from __future__ import annotations

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.confusion import CONFUSION_METRICS, Confusion, ConfusionMetric
from fewlabels.metrics.measure import Measure
from fewlabels.metrics.row_means import MEAN_METRICS, MeanMetric, RowMean
from fewlabels.records import Floats, Outputs

Metric = MeanMetric | ConfusionMetric
METRICS: dict[str, Metric] = {**MEAN_METRICS, **CONFUSION_METRICS}


def find_metric(name: str) -> Metric:
    if not isinstance(name, str) or name not in METRICS:
        raise FewlabelsError(f"{name!r} is not a metric. Choose from: {', '.join(METRICS)}.")
    return METRICS[name]


def is_regression(metric: Metric) -> bool:
    return isinstance(metric, MeanMetric) and metric.regression


def bind(
    name: str,
    outputs: Outputs,
    n_classes: int,
    *,
    positive: int | None = None,
    beta: float | None = None,
    weight: Floats | None = None,
    metric: Metric | None = None,
) -> Measure:
    """The metric called `name` (or `metric` under that name) for one model's outputs."""
    metric = metric or find_metric(name)
    if is_regression(metric) != (n_classes == 0):
        task = "a classification" if n_classes else "a regression"
        fitting = [key for key, other in METRICS.items() if is_regression(other) == (not n_classes)]
        raise FewlabelsError(
            f"{name} does not apply to {task}, which this study is. "
            f"Choose from: {', '.join(fitting)}."
        )
    if not metric.needs_positive:
        positive = None
    elif positive is None:
        raise FewlabelsError(
            f"{name} is about one class. Name it with pos_label= (--pos-label), or use a metric "
            "of all classes, such as accuracy or macro_f1."
        )
    if weight is None:
        weight = np.ones(len(outputs.prediction))
    if isinstance(metric, MeanMetric):
        return RowMean(name, metric, outputs, n_classes, weight, positive)
    if name != "fbeta":
        beta = 1.0
    elif not isinstance(beta, int | float | np.number) or not 0 < beta < np.inf:
        raise FewlabelsError("fbeta needs beta= (--beta), a number above 0. Beta 2 favours recall.")
    return Confusion(name, metric, outputs, n_classes, weight, positive, float(beta))
