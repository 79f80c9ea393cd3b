"""Metrics that are the mean of a value for each row: accuracy, prevalence and the losses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Metric, Words
from fewlabels.metrics.measure import ALL, Array, Binding, Measure, Rows, ratio, yes_or_no_moments
from fewlabels.metrics.scores.doubts import require_clear_score
from fewlabels.questions.base import LabelType, serving
from fewlabels.questions.classes import Classes
from fewlabels.questions.lists.imagined import N_IMAGINED, Imagination, are_imagined
from fewlabels.questions.numbers import Numbers
from fewlabels.questions.scale import Scale
from fewlabels.questions.single import Single
from fewlabels.records import Beliefs, Bools, Codes, Floats, Ints, Outputs, Tally

SMALLEST_ROOT = 1e-30  # a root has no slope at 0


RowValue = Callable[["RowMean", Rows, Codes], Array]


@dataclass(frozen=True)
class MeanMetric(Metric):
    """The mean of `row_value(measure, rows, labels)`, which takes arrays. A class comes as its
    place among the study's classes, and so does `measure.outputs.prediction[rows]`.
    """

    row_value: RowValue
    _: KW_ONLY
    highest: float = np.inf
    lowest: float = 0.0
    direction: int = -1
    root: bool = False
    error_power: int = Measure.error_power
    needs_probabilities: bool = False
    limits_of: Callable[[Binding], tuple[float, float]] | None = None  # where the labels set them
    is_opaque: bool = False
    predicted: int | None = None  # its value is 0 on rows with any other prediction
    among: Callable[[Binding], Floats | Bools] | None = None  # how far each row is in the mean
    is_share: bool = False  # each row's value is 0 or 1

    def measure(self, binding: Binding) -> RowMean:
        return (serving(binding.label_type, RowMean) or CompoundMean)(self, binding)


class RowMean(Measure):
    """Totals: the weight of the rows that can be labeled, and their weighted sum of values."""

    label_types: ClassVar[tuple[type[LabelType], ...]] = (Single,)
    n_totals = 2

    def __init__(self, metric: MeanMetric, binding: Binding) -> None:
        super().__init__(metric.name, binding)
        self.metric, self.error_power = metric, metric.error_power
        self.is_opaque = metric.is_opaque
        self.limits, self.direction = (metric.lowest, metric.highest), metric.direction
        self.needs_model, self.is_linear = metric.needs_model, not metric.root
        if metric.limits_of is not None:
            self.limits = metric.limits_of(binding)
        self.among = None if metric.among is None else metric.among(binding)
        if self.among is not None:
            self.weight = self.weight * self.among
        self.proba = _probabilities(self) if metric.needs_probabilities else np.empty((0, 0))

    def row_values(self, rows: Rows, labels: Codes) -> Array:
        return self.metric.row_value(self, rows, labels)

    def totals(self, tally: Tally) -> Floats:
        values, weight = self.row_values(tally.rows, tally.labels), self.weight[tally.rows]
        if values.shape[-1:] == (1,):  # all rows have the same
            by_label = tally.mass @ weight
            return np.array([by_label.sum(), (by_label[:, None] * values).sum()])
        of_rows = np.einsum("sn,sn->n", tally.mass, np.broadcast_to(values, tally.mass.shape))
        return np.array([tally.spread.total @ weight, of_rows @ weight])

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        values = gradient[0] + gradient[1] * self.row_values(rows, labels)
        weighted: Floats = values * self.weight[rows]
        return weighted

    def _moments(self, rows: Rows, beliefs: Beliefs, gradient: Floats) -> tuple[Floats, Floats]:
        if not self.metric.is_share:
            return super()._moments(rows, beliefs, gradient)
        base, gain = np.outer(gradient, self.weight[rows])
        return yes_or_no_moments(base, gain, self.row_values(rows, beliefs.labels), beliefs)

    def formula(self, totals: Array) -> Array:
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

    @property
    def has_bounded_leads(self) -> bool:
        """Two absolute errors differ by no more than the predictions do."""
        return self.can_be_gated or self.name == "mae"

    def share_among(self, totals: Floats) -> float | None:
        return float(totals[0]) if self.limits == (0, 1) and not self.metric.root else None

    def denominator(self) -> Floats | None:
        return self.weight if self.metric.is_share else None

    def scope(self) -> Bools:
        if self.among is not None:
            return np.greater(self.among, 0)
        predicted = self.metric.predicted
        return super().scope() if predicted is None else self.outputs.prediction == predicted

    def surprises(self, known: Tally) -> Codes:
        if not self.is_opaque:
            return super().surprises(known)
        # The user's function may mind only some classes, one sign, or errors past a threshold.
        prediction, usual = self.outputs.prediction, super().surprises(known)
        error = self.surprising_error(known)
        for labels in self.label_type.other_labels(prediction, error):
            if np.ptp(self.row_values(ALL, both := np.vstack([usual[:2], labels])), axis=0).any():
                break
        return both

    def feasible(self, totals: Floats, known: Floats) -> Floats:
        return np.maximum(totals, known if self.limits[0] >= 0 else [known[0], -np.inf])

    def bounds(self, known: Floats, unknown: Floats) -> tuple[float, float]:
        rest = float(unknown @ self.weight)
        power = 2 if self.metric.root else 1
        low, high = (
            self.value(known + np.array([rest, rest * limit**power]))
            if np.isfinite(limit)
            else limit
            for limit in self.limits
        )
        return low, high


class CompoundMean(RowMean, Imagination):
    """Each imagined label has a value some way from the prediction's to that of a wrong label."""

    @cached_property
    def _ends(self) -> Floats:
        labels = np.stack([self.outputs.prediction, self.wrong_labels()])
        return np.asarray(super().row_values(ALL, labels), np.float64)

    def row_values(self, rows: Rows, labels: Codes) -> Array:
        if not are_imagined(labels):
            return super().row_values(rows, labels)
        best, worst = self._ends[:, rows]
        values: Array = best + (worst - best) * np.square((-1 - labels) / (N_IMAGINED - 1))
        return values

    def imagination(self) -> Imagination:
        return self

    def traits(self, rows: Ints, labels: Codes) -> Floats:
        best, worst = self._ends[:, rows]
        loss = np.abs(self.row_values(rows, labels) - best) / np.maximum(np.abs(worst - best), 1e-9)
        return np.array([loss, np.sqrt(loss)])

    def predictors(self, others: Sequence[Outputs]) -> list[Floats]:
        return [other.prediction == self.outputs.prediction for other in others]


def _probabilities(measure: RowMean) -> Floats:
    require_clear_score(measure.name, measure.binding)
    outputs = measure.outputs
    proba = outputs.proba
    is_binary = measure.has_two_classes or outputs.score_class is not None
    if proba is None and is_binary and outputs.score_kind != "margin":
        confidence = outputs.confidence()
        if confidence is not None:
            about: Codes | int = outputs.prediction
            if (
                outputs.score_kind == "probability"
                and outputs.score_class is not None
                and outputs.score is not None
            ):
                about, confidence = (
                    outputs.score_class,
                    outputs.score,
                )  # 1 - (1 - p) loses a small p
            proba = np.where(about == np.arange(2)[:, None], confidence, 1 - confidence)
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
    chance: Floats = measure.proba[labels.astype(np.intp), measure.numbers(rows)]
    return chance.astype(np.float64)


def _log_loss(measure: RowMean, rows: Rows, labels: Codes) -> Array:
    tiny = float(np.finfo(measure.proba.dtype).eps)  # where scikit-learn clips
    loss: Array = -np.log(np.clip(_chance_of(measure, rows, labels), tiny, 1 - tiny))
    return loss


def _brier(measure: RowMean, rows: Rows, labels: Codes) -> Array:
    proba = measure.proba[:, rows]
    squares = np.einsum("kn,kn->n", proba, proba, dtype=np.float64)
    loss: Array = squares - 2 * _chance_of(measure, rows, labels) + 1
    return loss / 2 if measure.has_two_classes else loss  # halved for two classes, as is usual


def _error(measure: RowMean, rows: Rows, labels: Codes) -> Array:
    error: Array = labels - measure.outputs.prediction[rows]
    return error


def _largest_error(binding: Binding) -> float:
    (low, high), prediction = binding.label_type.limits, binding.outputs.prediction
    return float(max(high - prediction.min(), prediction.max() - low))


def _predicted_negative(binding: Binding) -> Bools:
    rows: Bools = binding.outputs.prediction != binding.positive
    return rows


ACCURACY = MeanMetric(
    "accuracy",
    Words("accuracy", "Share of rows predicted rightly", "The model is right on {share} of rows"),
    lambda m, rows, y: y == m.outputs.prediction[rows],
    highest=1.0,
    direction=1,
    is_share=True,
    label_types=(Classes, Scale),
)
MEAN_METRICS = (
    ACCURACY,
    MeanMetric(
        "npv",
        Words(
            "negative predictive value",
            "Share of rows not predicted {cls} that are indeed not",
            "When the model does not predict {cls}, it is right {share} of the time",
        ),
        lambda m, rows, y: y != m.positive,
        highest=1.0,
        direction=1,
        among=_predicted_negative,
        is_share=True,
        needs_positive=True,
    ),
    MeanMetric(
        "elusion",
        Words(
            "elusion",
            "Share of rows not predicted {cls} that are so after all; lower is better",
            "Of the rows that the model does not call {cls}, {share} are so after all",
            "The model missed {count} of class {cls}",
        ),
        lambda m, rows, y: y == m.positive,
        highest=1.0,
        among=_predicted_negative,
        is_share=True,
        needs_positive=True,
    ),
    MeanMetric(
        "log_loss",
        Words(
            "log loss", "How far the probabilities are off, hard on sure mistakes; lower is better"
        ),
        _log_loss,
        needs_probabilities=True,
    ),
    MeanMetric(
        "brier",
        Words("Brier score", "The squared error of the probabilities; lower is better"),
        _brier,
        highest=2.0,
        needs_probabilities=True,
    ),
    MeanMetric(
        "mse",
        Words("mean squared error", "The average of each error times itself; lower is better"),
        lambda *at: _error(*at) ** 2,
        label_types=(Numbers,),
        limits_of=lambda binding: (0.0, _largest_error(binding) ** 2),
    ),
    MeanMetric(
        "rmse",
        Words(
            "root mean squared error",
            "The size of an error, in the labels' units, with large ones counting more; "
            "lower is better",
        ),
        lambda *at: _error(*at) ** 2,
        root=True,
        limits_of=lambda binding: (0.0, _largest_error(binding)),
        label_types=(Numbers,),
    ),
    MeanMetric(
        "mae",
        Words(
            "mean absolute error",
            "How far off a prediction is on average, in the labels' units; lower is better",
        ),
        lambda *at: np.abs(_error(*at)),
        error_power=1,
        limits_of=lambda binding: (0.0, _largest_error(binding)),
        label_types=(Numbers,),
    ),
)


def cell_share(predicted: int, actual: int) -> MeanMetric:
    """The share of rows in one cell of the confusion matrix."""
    return MeanMetric(
        "share",
        Words("share"),
        lambda m, rows, y: (y == actual) & (m.outputs.prediction[rows] == predicted),
        highest=1.0,
        direction=0 if predicted == actual else -1,
        needs_positive=True,
        predicted=predicted,
    )
