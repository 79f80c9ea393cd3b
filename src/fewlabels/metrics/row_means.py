"""Metrics that are the mean of a value for each row: accuracy, prevalence and the losses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Metric, Words
from fewlabels.metrics.measure import ALL, Array, Binding, Mean, Measure, Rows, ratio
from fewlabels.metrics.scores.doubts import require_clear_score
from fewlabels.questions.base import LabelType, serving
from fewlabels.questions.classes import Classes
from fewlabels.questions.lists.imagined import N_IMAGINED, Imagination, are_imagined
from fewlabels.questions.numbers import Numbers
from fewlabels.questions.scale import Scale
from fewlabels.questions.single import Single
from fewlabels.records import Bools, Codes, Floats, Ints, Outputs, Tally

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

    @property
    def has_units(self) -> bool:
        return self.limits_of is not None

    def measure(self, binding: Binding) -> RowMean:
        return (serving(binding.label_type, RowMean) or CompoundMean)(self, binding)


class RowMean(Mean):
    label_types: ClassVar[tuple[type[LabelType], ...]] = (Single,)

    def __init__(self, metric: MeanMetric, binding: Binding) -> None:
        super().__init__(metric.name, binding)
        self.metric, self.error_power = metric, metric.error_power
        self.is_opaque, self.is_share = metric.is_opaque, metric.is_share
        self.is_of_one_class = metric.row_value in (is_positive, _is_negative)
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

    @cached_property
    def worth(self) -> Floats:
        return self.weight if self.metric.predicted is None else self.weight * self.scope()

    def formula(self, totals: Array) -> Array:
        mean = ratio(totals[..., 1], totals[..., 0])
        return np.sqrt(mean) if self.metric.root else mean

    def gradient(self, totals: Floats) -> Floats:
        if not totals[0] > 0:
            return np.zeros(2)
        gradient: Floats = np.array([-totals[1] / totals[0], 1]) / totals[0]
        return gradient / (2 * max(self.value(totals), SMALLEST_ROOT) if self.metric.root else 1)

    @property
    def has_bounded_leads(self) -> bool:
        """Two absolute errors differ by no more than the predictions do."""
        return self.can_be_gated or self.name == "mae"

    def share_among(self, totals: Floats) -> float | None:
        return float(totals[0]) if self.limits == (0, 1) and not self.metric.root else None

    def denominator(self) -> Floats | None:
        return self.weight if self.is_share else None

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
            is_of_class = outputs.score_kind == "probability" and outputs.score is not None
            if is_of_class and outputs.score_class is not None:  # 1 - (1 - p) loses a small p
                about, confidence = outputs.score_class, np.asarray(outputs.score)
            proba = np.where(about == np.arange(2)[:, None], confidence, 1 - confidence)
            n_added = max(measure.n_classes - 2, 0)  # classes, since the model was named
            proba = np.pad(proba, [(0, n_added), (0, 0)])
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


def _is_right(measure: RowMean, rows: Rows, labels: Codes) -> Array:
    prediction = measure.outputs.prediction[rows]
    if labels.dtype == np.int16 and prediction.dtype.kind == "i":  # classes: it is far quicker
        prediction = prediction.astype(np.int16)
    is_right: Array = labels == prediction
    return is_right


def is_positive(measure: RowMean, rows: Rows, labels: Codes) -> Array:
    return np.asarray(labels == measure.positive)


def _is_negative(measure: RowMean, rows: Rows, labels: Codes) -> Array:
    return ~is_positive(measure, rows, labels)


share = partial(MeanMetric, highest=1.0, direction=1, is_share=True)
class_share = partial(share, row_value=is_positive, needs_positive=True)

ACCURACY = share(
    "accuracy",
    Words("accuracy", "Share of rows predicted rightly", "The model is right on {share} of rows"),
    _is_right,
    label_types=(Classes, Scale),
)

MEAN_METRICS = (
    ACCURACY,
    class_share(
        "npv",
        Words(
            "negative predictive value",
            "Share of rows not predicted {cls} that are indeed not",
            "When the model does not predict {cls}, it is right {share} of the time",
        ),
        row_value=_is_negative,
        among=_predicted_negative,
    ),
    class_share(
        "elusion",
        Words(
            "elusion",
            "Share of rows not predicted {cls} that are so after all; lower is better",
            "Of the rows that the model does not call {cls}, {share} are so after all",
            "The model missed {count} of class {cls}",
        ),
        direction=-1,
        among=_predicted_negative,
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
    """The share of rows in one cell of the confusion matrix. Bind it to the actual class."""
    direction = 0 if predicted == actual else -1
    return class_share("share", Words("share"), direction=direction, predicted=predicted)
