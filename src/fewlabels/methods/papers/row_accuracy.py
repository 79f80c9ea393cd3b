"""A study's metric in the form of Katariya et al., Eq. 1: the mean of an accuracy for each row.

A metric of one class, such as F1, is not such a mean, but its totals are. True and false
positives are the right and wrong rows among those predicted positive, and false negatives the
wrong rows among the others. So there, a row's accuracy says whether it is right about that class.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fewlabels.metrics.difference import Difference
from fewlabels.metrics.measure import Measure
from fewlabels.metrics.row_means import ACCURACY, RowMean
from fewlabels.records import Bools, Floats, Ints, Labels

_ONE_AGAINST_REST = replace(
    ACCURACY,
    row_value=lambda m, rows, y: (y == m.positive) == (m.outputs.prediction[rows] == m.positive),
)


def row_accuracy(measure: Measure) -> RowMean:
    """The measure itself if it is an accuracy or a loss, or else the accuracy behind it."""
    if isinstance(measure, Difference):
        return row_accuracy(measure.first)
    if measure.positive is None and isinstance(measure, RowMean):
        return measure
    return RowMean(ACCURACY if measure.positive is None else _ONE_AGAINST_REST, measure.binding)


def accuracies(measure: Measure, labels: Labels) -> Floats:
    """`a_i` of each label: 0 or 1, or a loss. No label may be "can't tell"."""
    values = row_accuracy(measure).row_values(labels.rows, labels.values[None])[0]
    return np.asarray(values, np.float64)


def is_binary(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def predicted_positive(measure: Measure) -> Bools:
    """All false unless the measure is about one class."""
    prediction = measure.outputs.prediction
    if measure.positive is None:
        return np.zeros(len(prediction), bool)
    positive: Bools = prediction == measure.positive
    return positive


def sides(measure: Measure) -> Ints:
    """Up to four groups of rows, known in advance, that a mean must not be smoothed across.

    They are the rows predicted positive or not, and those that weigh more than average or not.
    """
    weight = measure.weight
    heavy = (weight > weight.mean()) & (weight > weight.min())
    side: Ints = predicted_positive(measure) + 2 * heavy
    return side


def relevant_rows(measure: Measure) -> Bools:
    """The rows whose labels can move the measure."""
    relevant: Bools = measure.weight > 0
    return relevant & measure.scope() if len(measure.parts) == 1 else relevant
