"""Metrics that read each class's true positives, false positives and false negatives.

scikit-learn's read labels and give no gradient. These read estimated totals.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fewlabels.metrics import constants
from fewlabels.metrics.averages import doubt_of_classes, fall_by_more_classes, in_labels
from fewlabels.metrics.base import Metric, Words
from fewlabels.metrics.measure import (
    MISSED,
    Array,
    Binding,
    Ends,
    Measure,
    Rows,
    ratio,
    yes_or_no_moments,
)
from fewlabels.records import ALL, Beliefs, Bools, Codes, Floats, Tally, of_rows


class Counts(NamedTuple):
    """Classes lie along the last axis."""

    n: Array
    tp: Array
    fp: Array
    fn: Array
    beta: float
    weightless: Bools | bool = False  # met on rows of weight 0, which scikit-learn averages over

    @property
    def actual(self) -> Array:
        return self.tp + self.fn

    @property
    def predicted(self) -> Array:
        return self.tp + self.fp


Formula = Callable[[Counts], Array]


@dataclass(frozen=True)
class ConfusionMetric(Metric):
    """A `formula` of each class's `tp`, `fp` and `fn`, with classes along the last axis. With
    `needs_positive`, it gives a value for each class against the rest.
    """

    formula: Formula
    _: KW_ONLY
    undefined: str = Measure.undefined
    among: Formula | None = None  # the denominator, if it is a share of rows
    counts_misses: bool = True
    predicted_only: bool = False  # it reads only the rows that are predicted positive
    average: tuple[Formula, Formula] | None = None  # each class's figure, and which classes count
    monotone: bool = True  # it rises with each class's tp, and falls with its fp and fn
    direction: int = 1  # -1 if it does just the opposite, and 0 if neither way is better
    needs_labels: bool = True
    lowest: float = 0.0
    caveats: Callable[[Counts], list[str]] = lambda counts: []

    def measure(self, binding: Binding) -> Confusion:
        return (Confusion if binding.positive is None else OneClass)(self, binding)


def precision(c: Counts) -> Array:
    return ratio(c.tp, c.predicted)


def recall(c: Counts) -> Array:
    return ratio(c.tp, c.actual)


def _specificity(c: Counts) -> Array:
    negatives = c.n - c.actual
    negatives = np.where(negatives.real > 1e-12 * c.n.real, negatives, 0)
    return ratio(negatives - c.fp, negatives)


def fbeta(c: Counts) -> Array:
    return ratio((1 + c.beta**2) * c.tp, c.beta**2 * c.actual + c.predicted)


def _average(per_class: Formula, class_weight: Formula) -> Formula:
    def formula(c: Counts) -> Array:
        values, weights = per_class(c), class_weight(c)
        values = np.where(np.isnan(values), 0, values)
        return ratio((values * weights).sum(-1), weights.sum(-1))

    return formula


def _occurring(c: Counts) -> Array:
    return ((c.actual + c.fp).real > 0) | c.weightless


def _true(c: Counts) -> Array:
    return c.actual.real > 0


def _never_predicted(c: Counts) -> list[str]:
    if not (count := int(((c.predicted == 0) & (c.actual > 0)).sum())):
        return []
    return [
        f"The model never predicts {count} of the classes. Their precision is undefined, and "
        "counts as 0 in this average, as it does in scikit-learn."
    ]


def _mcc(c: Counts) -> Array:
    n_actual, n_predicted = c.actual.sum(-1), c.predicted.sum(-1)
    covariance = c.tp.sum(-1) * n_actual - (c.actual * c.predicted).sum(-1)
    spreads = (n_actual**2 - (c.actual**2).sum(-1)) * (n_predicted**2 - (c.predicted**2).sum(-1))
    return ratio(covariance, np.sqrt(spreads))


_NO_POSITIVES = "no labeled row is in the positive class or predicted to be"
_of_class = partial(ConfusionMetric, needs_positive=True)
_of_negatives = partial(
    _of_class,
    among=lambda c: c.n - c.actual,
    undefined="no labeled row is outside the positive class",
    counts_misses=False,
)

PRECISION = _of_class(
    "precision",
    Words(
        "precision",
        "Share of rows predicted {cls} that are so",
        "When the model predicts {cls}, it is right {share} of the time",
    ),
    precision,
    among=lambda c: c.predicted,
    undefined="no labeled row is predicted positive",
    counts_misses=False,
    predicted_only=True,
)
RECALL = _of_class(
    "recall",
    Words(
        "recall",
        "Share of true {cls} rows that are found",
        "The model finds {share} of the rows that are truly {cls}",
    ),
    recall,
    among=lambda c: c.actual,
    undefined="no labeled row is in the positive class",
)
CONFUSION_METRICS = (
    PRECISION,
    RECALL,
    _of_negatives(
        "specificity",
        Words(
            "specificity",
            "Share of other rows not predicted {cls}",
            "The model clears {share} of the rows that are not {cls}",
        ),
        _specificity,
    ),
    _of_negatives(
        "false_positive_rate",
        Words(
            "false positive rate",
            "Share of other rows predicted {cls}",
            "The model flags {share} of the rows that are not {cls}",
        ),
        lambda c: 1 - _specificity(c),
        direction=-1,
    ),
    replace(
        RECALL,
        name="false_negative_rate",
        words=Words(
            "false negative rate",
            "Share of true {cls} rows that are missed",
            "The model misses {share} of the rows that are truly {cls}",
        ),
        formula=lambda c: ratio(c.fn, c.actual),
        direction=-1,
    ),
    _of_class(
        "selection_rate",
        Words(
            "selection rate",
            "Share of rows predicted {cls}",
            "The model predicts {cls} for {share}",
        ),
        lambda c: ratio(c.predicted, c.n),
        undefined="it is about no row",
        counts_misses=False,
        monotone=False,
        direction=0,
        needs_labels=False,
    ),
    _of_class(
        "f1",
        Words(
            "F1",
            "From 0 to 1, and high only if most {cls} rows are found and most rows predicted "
            "{cls} are so",
        ),
        fbeta,
        undefined=_NO_POSITIVES,
    ),
    _of_class(
        "fbeta",
        Words(
            "F-beta",
            "As F1 for {cls}, but a beta above 1 minds misses more, and one below it false alarms",
        ),
        fbeta,
        undefined=_NO_POSITIVES,
        needs=("beta",),
    ),
    ConfusionMetric(
        "balanced_accuracy",
        Words(
            "balanced accuracy",
            "Share of each class's rows that are found, averaged over the classes",
        ),
        _average(recall, _true),
        average=(recall, _true),
    ),
    ConfusionMetric(
        "mcc",
        Words(
            "Matthews correlation",
            "How closely predictions follow labels: 1 is perfect, and 0 is chance",
        ),
        _mcc,
        undefined="the labels or the predictions are all of one class",
        monotone=False,
        lowest=-1.0,
    ),
    ConfusionMetric(
        "macro_precision",
        Words(
            "macro precision",
            "How often a predicted class is right, with every class counting alike",
        ),
        _average(precision, _occurring),
        average=(precision, _occurring),
        caveats=_never_predicted,
    ),
    ConfusionMetric(
        "macro_recall",
        Words(
            "macro recall",
            "Share of a class's rows that are found, with every class counting alike",
        ),
        _average(recall, _occurring),
        average=(recall, _occurring),
    ),
    ConfusionMetric(
        "macro_f1",
        Words(
            "macro F1",
            "From 0 to 1, and high only if classes have few misses and few false alarms, "
            "with every class counting alike",
        ),
        _average(fbeta, _occurring),
        average=(fbeta, _occurring),
    ),
    ConfusionMetric(
        "weighted_f1",
        Words(
            "weighted F1",
            "From 0 to 1, and high only if classes have few misses and few false alarms, "
            "with classes counting by their size",
        ),
        _average(fbeta, lambda c: c.actual),
        monotone=False,
    ),
)


class ByCounts(Measure):
    """Totals: the weight of the rows that can be labeled, then the classes' tp, fp and fn."""

    def counts(self, totals: Array) -> Counts:
        """Views of the totals."""
        width, beta = totals.shape[-1] // 3, self.binding.options.get("beta", 1.0)
        tp, fp, fn = (totals[..., 1 + k * width : 1 + (k + 1) * width] for k in range(3))
        return Counts(totals[..., :1], tp, fp, fn, beta, self.binding.weightless_classes)

    def feasible(self, totals: Floats, known: Floats) -> Floats:
        counts = self.counts(totals := np.maximum(totals, known))
        if self.averages_classes:  # beliefs alone must not bring a class into it
            counts.fn[(counts.predicted == 0) & (self.counts(known).actual == 0)] = 0
        return totals

    def joint_move(self, own: Floats, other: Floats) -> Floats:
        """More false alarms are fewer hits, as the predictions are known."""
        move = np.maximum(own, other)
        counts = self.counts(move)
        counts.tp[:], counts.fp[:] = counts.tp - counts.fp, counts.fp - counts.tp
        return move

    def between(self, known: Floats, rest: float, predicted: Floats, missed: Floats) -> Ends:
        """With the rest of the predictions all wrong beside so many misses, and all right."""
        none = 0 * predicted
        low = self.value(known + np.concatenate([[rest], none, predicted, missed]))
        high = self.value(known + np.concatenate([[rest], predicted, none, none]))
        low, high = (high, low) if self.direction < 0 else (low, high)
        return float(np.fmax(low, 0.0)), float(np.fmin(high, 1.0))

    def allowances(
        self,
        of_class: Formula,
        totals: Floats,
        known: Floats,
        unbiased: Floats,
        keeps_hits: Bools | bool = True,
    ) -> Ends:
        """Down and up, for the classes that an average has: those with few labels, and those with
        no miss seen, which may have none.
        """
        counts = self.counts

        def bearing(c: Counts) -> Floats:
            own: dict[Formula, Floats] = {precision: c.predicted, recall: c.actual}
            rows = own.get(of_class, (c.predicted + c.actual) / 2)
            return rows[self.averaged(totals)]

        values = of_class(counts(totals))[self.averaged(totals)]
        down, up = doubt_of_classes(self, values, bearing(counts(known)), bearing(counts(totals)))
        none, reached, has_no_miss = totals.copy(), totals.copy(), counts(known).fn == 0
        counts(none).fn[has_no_miss] = 0
        # Where a class's hits may fall with its misses, the tangent is flat and goes no further.
        counts(reached).fn[has_no_miss & keeps_hits] = 0
        gain = self.value(none) - self.value(totals)
        unreached = gain - self.slope(totals, reached - totals)
        # Hits that were believed and not found lower this tangent, but not the one with no misses.
        apart = gain + self.slope(none, unbiased - none) - self.slope(totals, unbiased - totals)
        return down, up + float(np.nanmax([unreached, apart, 0]))


class Confusion(ByCounts):
    def __init__(self, metric: ConfusionMetric, binding: Binding) -> None:
        super().__init__(metric.name, binding)
        self.metric, self.n_totals = metric, 1 + 3 * self.n_classes
        self.averages_classes = self.has_thin_ratios = metric.average is not None
        self.limits, self.undefined = (metric.lowest, 1.0), metric.undefined
        self.direction, self.needs_labels = metric.direction, metric.needs_labels

    def _by_class(self, codes: Codes, mass: Floats) -> Floats:
        sums = np.bincount(codes.ravel().astype(np.intp), mass.ravel(), self.n_classes)
        return np.asarray(sums, np.float64)

    def totals(self, tally: Tally) -> Floats:
        prediction = self.outputs.prediction[tally.rows]
        mass = tally.mass * self.weight[tally.rows]
        wrong = mass * (tally.labels != prediction)
        tp = self._by_class(prediction, (mass - wrong).sum(0))
        fp = self._by_class(prediction, wrong.sum(0))
        fn = self._by_class(tally.labels, wrong.sum(1) if tally.labels.shape[1] == 1 else wrong)
        return np.concatenate([[mass.sum()], tp, fp, fn])

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        prediction, by = self.outputs.prediction[rows], self.counts(gradient)
        # A one-class study's wrong label is past the last class, which "clip" puts up with.
        wrong = (by.n + by.fp)[prediction] + by.fn.take(labels.astype(np.intp), mode="clip")
        values = np.where(labels == prediction, (by.n + by.tp)[prediction], wrong)
        weighted: Floats = values * self.weight[rows]
        return weighted

    def formula(self, totals: Array) -> Array:
        return self.metric.formula(self.counts(totals))

    def share_among(self, totals: Floats) -> float | None:
        if self.metric.among is None:
            return None
        return float(self.metric.among(self.counts(totals))[0])

    def _predicted(self, mass: Floats) -> Floats:
        return self._by_class(self.outputs.prediction, mass * self.weight)

    def bounds(self, known: Floats, unknown: Floats) -> tuple[float, float]:
        if not self.metric.monotone:
            return self.limits
        predicted = self._predicted(unknown)
        rest = float(max(unknown @ self.weight, predicted.sum()))
        return self.between(known, rest, predicted, rest - predicted)

    def rare_tail(self, d: Floats) -> Bools | None:
        return rare_tail(self, d) if self.metric.counts_misses else None

    def ratio_bias(self, totals: Floats, known: Floats, unbiased: Floats) -> Ends:
        if self.metric.average is None:
            return 0.0, 0.0
        value, counts, seen = self.value(totals), self.counts(totals), self.counts(known)
        down, up = self.allowances(self.metric.average[0], totals, known, unbiased, seen.tp > 0)
        n_counted = np.count_nonzero((counts.predicted + counts.actual > 0) | counts.weightless)
        n_more = float(len(self.label_type.offered) - n_counted)
        if not self.binding.classes_are_declared:  # one that nobody foresaw speaks of others
            n_labels = in_labels(self, seen.actual)[(counts.predicted == 0) & (seen.actual > 0)]
            n_more = max(n_more, MISSED * float(np.sum(1 / np.maximum(n_labels, 1))))
        # A class that labels have only ever refuted may be absent, and some averages then skip it.
        without = totals.copy()
        for of_class in (self.counts(without).tp, self.counts(without).fn):
            of_class[(seen.actual == 0) & (seen.fp > 0)] = 0
        up += float(np.fmax(self.value(without) - value, 0))
        return down + fall_by_more_classes(value, int(n_counted), max(n_more, 0)), up

    def averaged(self, totals: Floats) -> Bools:
        assert self.metric.average is not None
        counted: Bools = self.metric.average[1](self.counts(totals))
        return counted

    def caveats(self, totals: Floats) -> list[str]:
        return self.metric.caveats(self.counts(totals))


class OneClass(Confusion):
    """The positive class against the rest. Totals: the weight, then its tp, fp and fn."""

    is_of_one_class = True

    def __init__(self, metric: ConfusionMetric, binding: Binding) -> None:
        super().__init__(metric, binding)
        self.n_totals = 4

    @cached_property
    def _sides(self) -> Floats:
        """(2, rows): the weight of a row that is predicted positive, and of one that is not."""
        sides = np.empty((2, len(self.weight)))
        np.multiply(self.outputs.prediction == self.positive, self.weight, out=sides[0])
        np.subtract(self.weight, sides[0], out=sides[1])
        return sides

    def totals(self, tally: Tally) -> Floats:
        return self._totals(tally.spread, of_rows(self._sides, tally.rows))

    def expected_totals(self, beliefs: Beliefs, mass: Floats, rows: Rows = ALL) -> Floats:
        return self._totals(beliefs, of_rows(self._sides, rows) * mass)

    def _totals(self, beliefs: Beliefs, sides: Floats) -> Floats:
        (tp, fn), (fp, tn) = np.vecdot(beliefs.for_and_against(self.positive)[:, None], sides)
        return np.array([tp + fn + fp + tn, tp, fp, fn])

    def _base_and_gain(self, rows: Rows, gradient: Floats) -> Floats:
        """What a label of another class contributes, and how much more a positive one does."""
        n, tp, fp, fn = gradient
        both: Floats = np.array([[n + fp, n], [tp - fp, fn]]) @ of_rows(self._sides, rows)
        return both

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        base, gain = self._base_and_gain(rows, gradient)
        values: Floats = (labels == self.positive) * gain
        values += base
        return values

    def _moments(self, rows: Rows, beliefs: Beliefs, gradient: Floats) -> tuple[Floats, Floats]:
        base, gain = self._base_and_gain(rows, gradient)
        return yes_or_no_moments(base, gain, *beliefs.for_and_against(self.positive))

    def formula(self, totals: Array) -> Array:
        return super().formula(totals)[..., 0]

    def scope(self) -> Bools:
        is_narrow = self.metric.predicted_only
        return self.outputs.prediction == self.positive if is_narrow else super().scope()

    def denominator(self) -> Floats | None:
        return self._sides[0] if self.metric.predicted_only else None

    def _predicted(self, mass: Floats) -> Floats:
        return self._sides[:1] @ mass


def rare_tail(measure: Measure, d: Floats) -> Bools | None:
    """For a measure that counts the misses of one class: see `Measure.rare_tail`."""
    if measure.positive is None and not measure.has_two_classes:
        return None
    prediction, mass = measure.outputs.prediction, d * measure.weight
    codes = measure.label_type.offered_codes if measure.positive is None else [measure.positive]
    predicted, rare = min((mass @ (prediction == code), code) for code in codes)
    if not 0 < predicted < constants.RARE_SHARE * mass.sum():
        return None
    tail: Bools = (prediction != rare) & (mass > 0)
    return tail
