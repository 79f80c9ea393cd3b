"""A loss of which the user knows the most that one row can have."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.measure import Array, Measure, Rows
from fewlabels.metrics.row_means import RowMean
from fewlabels.metrics.texts import TextMeasure
from fewlabels.questions.numbers import LARGEST_VALUE, Numbers
from fewlabels.records import Codes, Ints, Tally

ROUNDING = 1e-9


@dataclass(frozen=True)
class _Capped(Numbers):
    """Its worst labels lie past any real one, and stand for the ceiling and for 0."""

    has_bounded_errors = True
    worst_case = "all at the ceiling"
    largest_error: float = 0.0  # or 0 if the loss does not say

    def extreme_labels(self, prediction: Codes, error: float) -> Codes:
        """One model's loss is furthest from another's where it just meets the ceiling."""
        just = super().extreme_labels(prediction, self.largest_error)[1:]
        return np.vstack([super().extreme_labels(prediction, error), just])

    def other_labels(self, prediction: Codes, error: float) -> list[Codes]:
        return [self.extreme_labels(prediction, error)[1:]]

    def surprising_error(self, labels: Codes, rows: Ints | slice, prediction: Codes) -> float:
        return 2 * LARGEST_VALUE


def with_ceiling(measure: Measure, ceiling: float, answers: Tally) -> Measure:
    """The ceiling is in the metric's units: for rmse, it is the largest error."""
    if isinstance(measure, TextMeasure) and not measure.can_be_gated:
        return measure.with_longest(ceiling, answers)
    if not isinstance(measure, RowMean) or np.isfinite(measure.limits).all():
        raise FewlabelsError(
            f"{measure.name} has a ceiling already. Leave out ceiling= (--ceiling)."
        )
    metric, binding = measure.metric, measure.binding
    power = 2 if metric.root else 1
    top = ceiling**power
    seen = measure.row_values(answers.rows, answers.labels)[0][measure.weight[answers.rows] > 0]
    if len(outside := seen[(seen < 0) | (seen > top * (1 + ROUNDING))]):
        worst = float(outside[np.abs(outside).argmax()]) ** (1 / power)
        raise FewlabelsError(
            f"A labeled row's {measure.name} is {worst:g}, which is not between 0 and the ceiling, "
            f"{ceiling:g}. Correct that label, or the ceiling."
        )

    def row_value(capped: RowMean, rows: Rows, labels: Codes) -> Array:
        is_real = np.abs(labels) < LARGEST_VALUE
        values = metric.row_value(capped, rows, np.where(is_real, labels, 0))
        return np.where(is_real, np.clip(values, 0, top), top * (labels > 0))

    if measure.has_sized_errors:
        error = top ** (1 / measure.error_power) * (measure.needs_model and not measure.is_opaque)
        binding = replace(binding, label_type=_Capped(largest_error=error))
    return replace(
        metric, row_value=row_value, lowest=0.0, highest=ceiling, limits_of=None
    ).measure(binding)
