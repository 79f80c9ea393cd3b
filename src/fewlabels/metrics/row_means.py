"""Metrics that are the mean of a value for each row: accuracy, prevalence and the losses."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.measure import ALL, Measure, Numbers, Rows, ratio
from fewlabels.records import Bools, Codes, Floats, Label, Outputs, Tally

SMALLEST_ROOT = 1e-30  # a root has no slope at 0

USER_FUNCTION = (
    "A metric of your own takes one row's label and prediction, and returns a number. "
    'For the usual metrics, give the name, such as "f1".'
)

RowValue = Callable[["RowMean", Rows, Codes], Numbers]
UserFunction = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class MeanMetric:
    row_value: RowValue
    highest: float = np.inf
    lowest: float = 0.0
    direction: int = -1
    root: bool = False
    regression: bool = False
    needs_positive: bool = False
    needs_probabilities: bool = False
    predicted: int | None = None  # its value is 0 on rows with any other prediction


class RowMean(Measure):
    """Totals: the weight of the rows that can be labeled, and their weighted sum of values."""

    n_totals = 2

    def __init__(
        self,
        name: str,
        metric: MeanMetric,
        outputs: Outputs,
        n_classes: int,
        weight: Floats,
        positive: int | None,
    ) -> None:
        self.name, self.metric, self.outputs = name, metric, outputs
        self.n_classes, self.weight, self.positive = n_classes, weight, positive
        self.limits, self.direction = (metric.lowest, metric.highest), metric.direction
        self.proba = _probabilities(self) if metric.needs_probabilities else np.empty((0, 0))

    def row_values(self, rows: Rows, labels: Codes) -> Numbers:
        return self.metric.row_value(self, rows, labels)

    def totals(self, tally: Tally) -> Floats:
        mass = tally.mass * self.weight[tally.rows]
        return np.array([mass.sum(), (mass * self.row_values(tally.rows, tally.labels)).sum()])

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        values = gradient[0] + gradient[1] * self.row_values(rows, labels)
        weighted: Floats = values * self.weight[rows]
        return weighted

    def formula(self, totals: Numbers) -> Numbers:
        mean = ratio(totals[..., 1], totals[..., 0])
        return np.sqrt(mean) if self.metric.root else mean

    def gradient(self, totals: Floats) -> Floats:
        if not totals[0] > 0:
            return np.zeros(2)
        gradient: Floats = np.array([-totals[1] / totals[0], 1]) / totals[0]
        return (
            gradient / (2 * max(self.value(totals), SMALLEST_ROOT))
            if self.metric.root
            else gradient
        )

    def interval(self, value: float, below: float, above: float) -> tuple[float, float]:
        if self.n_classes or not self.direction:
            return super().interval(value, below, above)
        size = max(value, SMALLEST_ROOT)
        low = value * math.exp(-below / size)  # on the log scale, as losses are skewed
        # A root's margin goes back to the mean itself, which is linear.
        return low, math.sqrt(value**2 + 2 * size * above) if self.metric.root else value + above

    def scope(self) -> Bools:
        scope: Bools = self.outputs.prediction == self.metric.predicted
        return super().scope() if self.metric.predicted is None else scope

    def error_slopes(self, gradient: Floats, error: float = 0.0) -> Floats:
        slopes = super().error_slopes(gradient, error)
        if self.direction or np.isfinite(self.limits[1]):
            return slopes
        # The user's function may mind only some classes, one sign, or errors past a threshold.
        prediction = self.outputs.prediction
        if self.n_classes:
            steps = 1 + np.arange(len(prediction)) % max(self.n_classes - 1, 1)
            others = [((prediction + steps) % self.n_classes)[None]]
        else:
            others = [prediction + times * np.array([[error], [-error]]) for times in (1, 10, 1000)]
        right = self.contributions(ALL, prediction[None], gradient)
        for labels in others:
            slopes = np.maximum(
                slopes, np.abs(self.contributions(ALL, labels, gradient) - right).max(0)
            )
            if slopes.any():
                break
        return slopes

    def feasible(self, totals: Floats, known: Floats) -> Floats:
        return np.maximum(totals, known if self.metric.lowest == 0 else [known[0], -np.inf])

    def bounds(self, known: Floats, unknown: Floats) -> tuple[float, float]:
        rest = float(unknown @ self.weight)
        low, high = (
            self.value(known + np.array([rest, rest * limit])) if np.isfinite(limit) else limit
            for limit in self.limits
        )
        return low, high


def _probabilities(measure: RowMean) -> Floats:
    outputs = measure.outputs
    proba = outputs.proba
    is_binary = measure.n_classes == 2 or outputs.score_class is not None
    if proba is None and is_binary and outputs.score_kind != "margin":
        confidence = outputs.confidence()
        if confidence is not None:
            proba = np.where(
                outputs.prediction == np.arange(2)[:, None], confidence, 1 - confidence
            )
            proba = np.pad(
                proba, [(0, max(measure.n_classes - 2, 0)), (0, 0)]
            )  # classes added since
    if proba is None or np.isnan(proba).any():
        raise FewlabelsError(
            f"{measure.name} needs the model's probability of each class on every row. Give the "
            "pool columns named proba_<class> or, with two classes, a score that is a probability."
        )
    return proba


def _chance_of(measure: RowMean, rows: Rows, labels: Codes) -> Floats:
    chance: Floats = measure.proba[labels.astype(np.intp), np.arange(len(measure.weight))[rows]]
    return chance.astype(np.float64)


def _log_loss(measure: RowMean, rows: Rows, labels: Codes) -> Numbers:
    tiny = np.finfo(np.float64).eps  # where scikit-learn clips
    loss: Numbers = -np.log(np.clip(_chance_of(measure, rows, labels), tiny, 1 - tiny))
    return loss


def _brier(measure: RowMean, rows: Rows, labels: Codes) -> Numbers:
    proba = measure.proba[:, rows]
    squares = np.einsum("kn,kn->n", proba, proba, dtype=np.float64)
    loss: Numbers = squares - 2 * _chance_of(measure, rows, labels) + 1
    return loss / 2 if measure.n_classes == 2 else loss  # halved for two classes, as is usual


def _error(measure: RowMean, rows: Rows, labels: Codes) -> Numbers:
    error: Numbers = labels - measure.outputs.prediction[rows]
    return error


MEAN_METRICS = {
    "accuracy": MeanMetric(lambda m, rows, y: y == m.outputs.prediction[rows], 1.0, direction=1),
    "prevalence": MeanMetric(lambda m, rows, y: y == m.positive, 1.0, needs_positive=True),
    "log_loss": MeanMetric(_log_loss, needs_probabilities=True),
    "brier": MeanMetric(_brier, 2.0, needs_probabilities=True),
    "mse": MeanMetric(lambda *at: _error(*at) ** 2, regression=True),
    "rmse": MeanMetric(lambda *at: _error(*at) ** 2, root=True, regression=True),
    "mae": MeanMetric(lambda *at: np.abs(_error(*at)), regression=True),
}


def cell_share(predicted: int, actual: int) -> MeanMetric:
    """The share of rows in one cell of the confusion matrix."""
    return MeanMetric(
        lambda m, rows, y: (y == actual) & (m.outputs.prediction[rows] == predicted),
        highest=1.0,
        direction=0 if predicted == actual else -1,
        needs_positive=True,
        predicted=predicted,
    )


def user_metric(function: UserFunction, classes: Sequence[Label], answers: Tally) -> MeanMetric:
    """The mean of `function(label, prediction)`, which must be finite on the rows in `answers`."""

    def evaluate(label: Any, prediction: Any) -> float:
        if classes:
            label, prediction = (np.array(classes[int(code)])[()] for code in (label, prediction))
        try:
            return float(function(label, prediction))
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

    checked: set[str] = set()

    def row_value(measure: RowMean, rows: Rows, labels: Codes) -> Numbers:
        prediction = measure.outputs.prediction
        if measure.outputs.name not in checked:
            for pair in zip(answers.labels[0], prediction[answers.rows], strict=True):
                if not np.isfinite(value := evaluate(*pair)):
                    raise FewlabelsError(
                        f"{measure.name} returned {value} for a labeled row. "
                        "It must return a finite number for every label and prediction."
                    )
            checked.add(measure.outputs.name)
        pairs = labels + 1j * prediction[rows]
        distinct, where = np.unique(pairs, return_inverse=True)
        with np.errstate(all="ignore"):
            values = np.array([guess(pair.real, pair.imag) for pair in distinct])
        return values[where].reshape(pairs.shape)

    return MeanMetric(row_value, lowest=-np.inf, direction=0, regression=not classes)
