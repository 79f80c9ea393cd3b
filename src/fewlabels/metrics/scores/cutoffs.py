"""Metrics that cut a ranking off: after k rows, after k classes, or at a precision."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Metric, Words
from fewlabels.metrics.confusion import PRECISION, RECALL
from fewlabels.metrics.measure import Binding, Ends, Measure, ratio
from fewlabels.metrics.row_means import MeanMetric, RowMean, class_share
from fewlabels.metrics.scores.ranking import Ranked, complete_score, stands_for
from fewlabels.records import Codes, Floats

FEWEST_TOP_ROWS = 20  # of a sampled frame, to stand for the top k
ROUNDING = 1e-12
HALVINGS = 7  # in a search for a threshold


def flagging(binding: Binding, flagged: Codes) -> Binding:
    """As if the model predicted the positive class for just these rows."""
    prediction = np.where(flagged, binding.positive or 0, int(not binding.positive))
    return replace(binding, outputs=replace(binding.outputs, prediction=prediction))


def _top_rows(binding: Binding) -> Floats:
    """1 for the pool's k highest scores. Rows that tie for the last place share it."""
    k, d = binding.options["k"], stands_for(binding)
    score = complete_score("precision with k=", binding, binding.positive or 0)
    if k > (n_rows := round(float(d.sum()))):
        raise FewlabelsError(f"k is {k:,}, but the pool has only {n_rows:,} rows.")
    _, place = np.unique(-score, return_inverse=True)
    at = np.bincount(place, d)
    share: Floats = np.clip(ratio(k - np.cumsum(at) + at, np.maximum(at, ROUNDING)), 0, 1)[place]
    if (d[share > 0] > 1).any() and np.count_nonzero(d * share) < FEWEST_TOP_ROWS:
        raise FewlabelsError(
            f"The study's sample of the pool has only {np.count_nonzero(d * share)} of its top "
            f"{k:,} rows. Make a study of those rows alone, or raise frame_size (--frame-size)."
        )
    return share


PRECISION_IN_TOP = class_share(
    "precision",
    Words(
        "precision in the top {k} rows",
        "Share of the {k} highest-scored rows that are {cls}",
        "Of the {k} highest-scored rows, {share} are {cls}",
        "Among them, class {cls} has {count}",
    ),
    among=_top_rows,
    needs=("k",),
)


class TopClasses(RowMean):
    def __init__(self, metric: MeanMetric, binding: Binding) -> None:
        super().__init__(metric, binding)
        classes, k = self.label_type.classes, binding.options["k"]
        if k >= len(classes):
            raise FewlabelsError(
                f"With k={k} and {len(classes)} classes, the label is always among the top ones. "
                "Give a smaller k."
            )
        # Ties go as in scikit-learn: to the later name or, of two classes, to the earlier.
        by_name = np.argsort(np.array(classes), kind="stable")[:: -1 if len(classes) > 2 else 1]
        ranked = by_name[np.argsort(-self.proba[by_name], axis=0, kind="stable")[: k + 1]]
        self.is_top, self.runner_up = np.zeros(self.proba.shape, bool), ranked[k]
        np.put_along_axis(self.is_top, ranked[:k], True, axis=0)

    def wrong_labels(self, error: float = 0.0) -> Codes:
        labels: Codes = self.runner_up
        return labels


class TopClassesMetric(MeanMetric):
    def measure(self, binding: Binding) -> TopClasses:
        return TopClasses(self, binding)


TOP_K_ACCURACY = TopClassesMetric(
    "top_k_accuracy",
    Words(
        "top-{k} accuracy",
        "Share of rows whose class is among the model's {k} likeliest",
        "The true class is among the model's {k} likeliest on {share} of rows",
    ),
    lambda m, rows, y: m.is_top[y.astype(np.intp), m.numbers(rows)],  # type: ignore[attr-defined]
    highest=1.0,
    direction=1,
    is_share=True,
    needs_probabilities=True,
    needs=("k",),
)


class RecallAtPrecision(Ranked):
    """The most recall that any threshold gives with this precision, or 0 if none has it."""

    undefined = RECALL.undefined

    def __init__(self, name: str, binding: Binding) -> None:
        super().__init__(name, binding, [binding.positive or 0])
        self.wanted: float = binding.options["at_precision"]

    def _cut(self, found: Floats, depth: Floats) -> int:
        """The place of the lowest score from which the precision is reached, or -1."""
        reached = (depth > 0) & (found >= (self.wanted - ROUNDING) * depth)
        return int(np.flatnonzero(reached).max(initial=-1))

    def of_class(self, inside: Floats, every: Floats, span: slice) -> tuple[float, Floats, Floats]:
        found, depth, wanted = np.cumsum(inside), np.cumsum(every), self.wanted
        cut = self._cut(found, depth)
        recall = float(found[cut] / found[-1]) if cut >= 0 else 0.0
        # Where no threshold will do, one near the top is the likeliest to.
        reach = max(depth[cut] * (cut >= 0), found[-1] / 10)
        rising = np.maximum.accumulate(depth)
        first, middle, last = np.searchsorted(rising[:-1], reach * np.array([0.75, 1, 1.25]))
        # One more positive above the cut lets in 1 / (wanted - rate) rows, with their positives.
        rate = ratio(found[last] - found[first], depth[last] - depth[first], 0.0)
        rate = np.clip(rate, 0, 0.9 * wanted) * (cut < len(depth) - 1)
        above = (np.arange(len(depth)) <= middle) * wanted / (wanted - rate)
        return recall, (above - recall) / found[-1], -above * rate / found[-1]

    def own_ends(self, totals: Floats, ends_of: Callable[[Measure], Ends]) -> Ends:
        """The recall at the highest and at the lowest threshold that could be the right one.

        The slopes only guide the draws: where precision is nearly flat they would mislead.
        """

        def at(place: int, metric: Metric) -> Ends:
            return ends_of(metric.measure(flagging(self.binding, self.place[0] <= place)))

        inside, every = np.split(totals, 2)
        cut = self._cut(np.cumsum(inside), np.cumsum(every))
        # Both searches go over the scores that the rows in question have.
        places = np.unique(self.place[0, self.weight * stands_for(self.binding) > 0])
        n_above = int(np.searchsorted(places, cut, "right"))

        def may_do(n: int) -> bool:
            return not at(places[n - 1], PRECISION)[1] < self.wanted

        def will_do(n: int) -> bool:
            return at(places[n - 1], PRECISION)[0] >= self.wanted

        most = _last(may_do, n_above, len(places) + 1)
        fewest, failed = 0, n_above + 1
        halves = 0.5 ** np.arange(1, HALVINGS)  # ever longer steps back, then ever shorter lists
        for n in (
            np.unique(np.rint(n_above * np.r_[1, halves, 1 - halves]))[::-1].astype(int).tolist()
        ):
            if n and will_do(n):
                fewest = _last(will_do, n, failed)
                break
            failed = n
        low = at(places[fewest - 1], RECALL)[0] if fewest else 0.0
        high = at(places[most - 1], RECALL)[1] if most else 0.0
        return low, high


def _last(holds: Callable[[int], bool], good: int, bad: int) -> int:
    """About the last number for which something holds, by halving the ratio of the two."""
    while bad - good > max(1, good >> HALVINGS):
        middle = min(max(round((max(good, 1) * bad) ** 0.5), good + 1), bad - 1)
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good


@dataclass(frozen=True)
class RecallAtPrecisionMetric(Metric):
    def measure(self, binding: Binding) -> RecallAtPrecision:
        return RecallAtPrecision(self.name, binding)


RECALL_AT_PRECISION = RecallAtPrecisionMetric(
    "recall",
    Words(
        "recall at precision {at_precision}",
        "Share of true {cls} rows found with the best threshold that has this precision",
        "With a threshold set for precision {at_precision}, the model finds {share} of the rows "
        "that are truly {cls}",
    ),
    needs_positive=True,
    needs=("at_precision",),
)
CUTOFF_METRICS = (
    replace(PRECISION, variant=PRECISION_IN_TOP),
    replace(RECALL, variant=RECALL_AT_PRECISION),
    TOP_K_ACCURACY,
)
