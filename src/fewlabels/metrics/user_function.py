"""A metric that is the mean of a function of the user's."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Words
from fewlabels.metrics.measure import Array, Rows
from fewlabels.metrics.row_means import MeanMetric, RowMean
from fewlabels.questions.base import LabelType
from fewlabels.records import Codes, Floats, Outputs, Tally

USER_FUNCTION = (
    "A metric of your own takes one row's label and prediction, and its score if it has a "
    "parameter of that name, and returns a number. "
    'For the usual metrics, give the name, such as "f1".'
)


UserFunction = Callable[..., Any]


def user_metric(
    function: UserFunction, label_type: LabelType, answers: Tally, outputs: Outputs
) -> MeanMetric:
    """The mean of `function(label, prediction)`, which must be finite on the rows in `answers`."""
    label_type.require("own metric")

    name, takes_score = _name_of(function), _takes_score(function)

    def evaluate(label: Any, prediction: Any, score: float) -> float:
        label, prediction = (np.array(label_type.label(code))[()] for code in (label, prediction))
        try:
            value = function(label, prediction, **({"score": score} if takes_score else {}))
            return bool(value) if np.asarray(value).dtype == bool else float(value)
        except (TypeError, ValueError, LookupError, ArithmeticError) as error:
            raise FewlabelsError(f"{USER_FUNCTION} It raised: {error}") from error

    @cache
    def guess(label: Any, prediction: Any, score: float) -> float:
        # Beliefs may hold labels that the function was never meant for. Any fixed value will
        # do for those: beliefs cannot bias the estimate.
        try:
            value = evaluate(label, prediction, score)
        except FewlabelsError:
            return 0.0
        return value if np.isfinite(value) else 0.0

    def scores(outputs: Outputs) -> Floats:
        if not takes_score:
            return np.zeros(len(outputs.prediction))
        if (score := outputs.confidence() if outputs.score is None else outputs.score) is None:
            raise FewlabelsError(
                f'{name} takes a score, and "{outputs.name}" has none. Name its column with '
                "score= (--score)."
            )
        return score.astype(np.float64)

    kinds = set()
    labeled = answers.labels[0], outputs.prediction[answers.rows], scores(outputs)[answers.rows]
    for row in zip(*labeled, strict=True):
        if not np.isfinite(value := evaluate(*row)):
            raise FewlabelsError(
                f"{name} returned {value} for a labeled row. "
                "It must return a finite number for every label and prediction."
            )
        kinds.add(type(value))

    def row_value(measure: RowMean, rows: Rows, labels: Codes) -> Array:
        said = measure.outputs.prediction[rows].astype(np.complex128)
        said.imag = scores(measure.outputs)[rows]
        said, which = np.unique(said, return_inverse=True, equal_nan=False)
        cases = labels + 1j * which
        distinct, where = np.unique(cases, return_inverse=True)
        said = said[distinct.imag.astype(np.intp)]
        arguments = np.stack([distinct.real, said.real, said.imag], axis=1).tolist()
        with np.errstate(all="ignore"):
            values = np.array([guess(*one) for one in arguments], np.float64)
        return values[where].reshape(cases.shape)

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


def _name_of(function: UserFunction) -> str:
    function = function.func if isinstance(function, partial) else function
    return str(getattr(function, "__name__", type(function).__name__)).replace("<lambda>", "custom")


def _takes_score(function: UserFunction) -> bool:
    """Whether it needs a `score` after the label and the prediction."""
    try:
        later = list(inspect.signature(function).parameters.values())[2:]
    except ValueError:  # as for some built-in functions
        return False
    return any(one.name == "score" and one.default is one.empty for one in later)
