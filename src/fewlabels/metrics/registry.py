"""The metrics by name, and the checks that a study has what one needs."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Metric
from fewlabels.metrics.confusion import CONFUSION_METRICS
from fewlabels.metrics.measure import Binding, Measure
from fewlabels.metrics.row_means import MEAN_METRICS

METRICS: dict[str, Metric] = {}


def register_metric(metric: Metric) -> None:
    METRICS[metric.name] = metric


for _metric in (*MEAN_METRICS, *CONFUSION_METRICS):
    register_metric(_metric)


def find_metric(name: str) -> Metric:
    if not isinstance(name, str) or name not in METRICS:
        raise FewlabelsError(f"{name!r} is not a metric. Choose from: {', '.join(METRICS)}.")
    return METRICS[name]


def bind(metric: Metric, binding: Binding) -> Measure:
    """The metric on a study's rows. A class or a beta that it has no use for is left out."""
    label_type, positive, beta = binding.label_type, binding.positive, binding.beta
    if not isinstance(label_type, metric.label_types):
        fitting = [m.name for m in METRICS.values() if isinstance(label_type, m.label_types)]
        raise FewlabelsError(
            f"{metric.name} does not apply to {label_type.study_kind}, which this study is. "
            f"Choose from: {', '.join(fitting)}."
        )
    if metric.needs_positive and positive is None:
        raise FewlabelsError(
            f"{metric.name} is about one class. Name it with pos_label= (--pos-label), or use a "
            "metric of all classes, such as accuracy or macro_f1."
        )
    if metric.needs_beta and not (isinstance(beta, int | float | np.number) and 0 < beta < np.inf):
        raise FewlabelsError(
            f"{metric.name} needs beta= (--beta), a number above 0. Beta 2 favours recall."
        )
    positive, beta = (
        positive if metric.needs_positive else None,
        beta if metric.needs_beta else None,
    )
    return metric.measure(replace(binding, positive=positive, beta=beta))
