"""A model as it would be with another threshold on its score."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Metric
from fewlabels.metrics.confusion import ConfusionMetric
from fewlabels.metrics.measure import MISSED, Binding
from fewlabels.metrics.registry import with_model
from fewlabels.metrics.scores.cutoffs import flagging
from fewlabels.metrics.scores.doubts import require_clear_score
from fewlabels.metrics.scores.ranking import stands_for
from fewlabels.records import Bools, Floats, Ints


@dataclass(frozen=True)
class Scored:
    """A model's score for the positive class. Thresholds are in the units of its column."""

    binding: Binding
    score: Floats
    scale: float
    is_margin: bool
    part: Ints | None  # of each row, in a pool that grew

    @classmethod
    def of(cls, binding: Binding, column_scale: float, part: Ints | None) -> Scored:
        binding = with_model(binding, "A threshold")
        positive, outputs, label_type = binding.positive, binding.outputs, binding.label_type
        label_type.require("thresholds")
        if (n_classes := len(label_type.classes)) < 2:
            raise FewlabelsError("A threshold parts two classes, which this study does not have.")
        if positive is None:
            raise FewlabelsError(
                "A threshold is for one class. Name it with pos_label= (--pos-label)."
            )
        require_clear_score("A threshold", binding, only_order=True)
        score = outputs.class_score(positive, n_classes)
        if score is None or np.isnan(score[stands_for(binding) > 0]).all():
            raise FewlabelsError(
                f'"{outputs.name}" has no score for class "{label_type.label(positive)}". Give it '
                "one with score= (--score), or with columns named proba_<class>."
            )
        is_column = outputs.score is not None and (n_classes == 2 or score is outputs.score)
        is_margin = is_column and outputs.score_kind == "margin"
        return cls(binding, score, column_scale if is_column else 1.0, is_margin, part)

    @property
    def own(self) -> Bools:
        """The rows that the model itself flags."""
        own: Bools = self.binding.outputs.prediction == self.binding.positive
        return own

    def _checked(self, threshold: Any) -> float:
        is_number = isinstance(threshold, Real) and not isinstance(threshold, bool)
        if not (is_number and math.isfinite(threshold)):
            raise FewlabelsError(f"A threshold is a finite number, such as 0.7, not {threshold!r}.")
        if not (self.is_margin or 0 <= threshold <= self.scale):
            raise FewlabelsError(
                f"The scores run from 0 to {self.scale:g}, and the threshold {threshold:g} is "
                "outside that. Give it in the scores' units."
            )
        return float(threshold)

    def at(self, threshold: float) -> Binding:
        """A row with no score keeps its prediction."""
        threshold = self._checked(threshold)
        flagged = np.where(np.isnan(self.score), self.own, self.score >= threshold / self.scale)
        moved = flagging(self.binding, flagged).outputs
        usual = 0 if self.is_margin else self.scale / 2
        if not (np.array_equal(flagged, self.own) and threshold >= usual):
            moved = replace(moved, most_predicted=self._most_flagged(flagged))
        return replace(self.binding, outputs=moved, threshold=threshold)

    def _most_flagged(self, flagged: Bools) -> Floats:
        """A sampled frame may lack the rows between the threshold and its next score down.

        So may each part of a pool that grew, whose frames are drawn apart.
        """
        d, most = self.binding.d, np.zeros(len(self.binding.label_type.classes))
        assert d is not None
        most[self.binding.positive] = np.count_nonzero(flagged & (d > 0))
        if d.max() > 1:
            below = np.flatnonzero(~flagged & (d > 0) & ~np.isnan(self.score))
            part = 0 * below if self.part is None else self.part[below]
            top = np.full(part.max(initial=0) + 1, -np.inf)
            np.maximum.at(top, part, score := self.score[below].astype(np.float64))
            tops = np.flatnonzero(score == top[part])
            next_down = below[tops[np.unique(part[tops], return_index=True)[1]]]
            most[self.binding.positive] += MISSED * (d[next_down].max(initial=1) - 1)
        return most


def require_moved_by_threshold(metric: Metric, n_classes: int) -> None:
    """Among many classes, a threshold does not say what the other rows are predicted as."""
    counts = isinstance(metric, ConfusionMetric) or metric.name == "accuracy"
    if not (counts and (metric.needs_positive or n_classes <= 2)):
        raise FewlabelsError(
            f"threshold= (--threshold) does not apply to this {metric.name}. It is for a metric "
            "of the predictions of one class, such as precision, recall or f1."
        )
