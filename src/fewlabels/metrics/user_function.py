"""A metric that is the mean of a function of the user's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.labels.base import LabelType
from fewlabels.metrics.base import Words
from fewlabels.metrics.measure import Array, Rows
from fewlabels.metrics.row_means import MeanMetric, RowMean
from fewlabels.records import Codes, Outputs, Tally

USER_FUNCTION = (
    "A metric of your own takes one row's label and prediction, and returns a number. "
    'For the usual metrics, give the name, such as "f1".'
)


UserFunction = Callable[[Any, Any], Any]


def user_metric(
    function: UserFunction, label_type: LabelType, answers: Tally, outputs: Outputs
) -> MeanMetric:
    """The mean of `function(label, prediction)`, which must be finite on the rows in `answers`."""

    def evaluate(label: Any, prediction: Any) -> float:
        label, prediction = (np.array(label_type.label(code))[()] for code in (label, prediction))
        try:
            value = function(label, prediction)
            return bool(value) if np.asarray(value).dtype == bool else float(value)
        except (TypeError, ValueError, LookupError, ArithmeticError) as error:
            raise FewlabelsError(f"{USER_FUNCTION} It raised: {error}") from error

    def guess(label: Any, prediction: Any) -> float:
        # Beliefs may hold labels that the function was never meant for. Any fixed value will
        # do for those: beliefs cannot bias the estimate.
        try:
            value = evaluate(label, prediction)
        except FewlabelsError:
            return 0.0
        return value if np.isfinite(value) else 0.0

    name = getattr(function, "__name__", "custom").replace("<lambda>", "custom")
    kinds = set()
    for pair in zip(answers.labels[0], outputs.prediction[answers.rows], strict=True):
        if not np.isfinite(value := evaluate(*pair)):
            raise FewlabelsError(
                f"{name} returned {value} for a labeled row. "
                "It must return a finite number for every label and prediction."
            )
        kinds.add(type(value))

    def row_value(measure: RowMean, rows: Rows, labels: Codes) -> Array:
        prediction = measure.outputs.prediction
        pairs = labels + 1j * prediction[rows]
        distinct, where = np.unique(pairs, return_inverse=True)
        with np.errstate(all="ignore"):
            values = np.array([guess(pair.real, pair.imag) for pair in distinct], np.float64)
        return values[where].reshape(pairs.shape)

    lowest, highest = (0.0, 1.0) if kinds == {bool} else (-np.inf, np.inf)
    return MeanMetric(
        name,
        Words(name),
        row_value,
        lowest=lowest,
        highest=highest,
        direction=0,
        is_opaque=True,
        label_types=(type(label_type),),
    )
