"""The areas under the ROC curve and under the precision-recall curve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Metric, Words
from fewlabels.metrics.confusion import PRECISION
from fewlabels.metrics.measure import Binding, Ends, Measure, ratio
from fewlabels.metrics.scores.ranking import Ranked, from_here_down, stands_for
from fewlabels.records import Bools, Floats


class Area(Ranked):
    """Under a curve, so from 0 to 1."""

    def allowed_ends(self, ends: Ends, value: float, normal_margin: float) -> Ends:
        """At least Wilson's, for a share with this variance.

        Few positives each move the area by jumps, which the formula at moved totals understates.
        """
        middle = float(np.clip(ends, 0, 1).mean())  # unlike the value, it is seldom 0 or 1
        if self.averages_classes or not (0 < middle < 1 and 0 <= value <= 1):
            return ends
        pull = normal_margin**2 / (middle * (1 - middle))  # c**2 over the effective labels
        centre, reach = value + pull / 2, (pull * value * (1 - value) + pull**2 / 4) ** 0.5
        low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
        return min(ends[0], low), max(ends[1], high)


class RocAuc(Area):
    """The Mann-Whitney statistic. Its slopes are the placement values of DeLong et al. (1988)."""

    @cached_property
    def _is_rare(self) -> bool:
        return super().rare_tail(stands_for(self.binding)) is not None

    def rare_tail(self, d: Floats) -> None:
        """To assume that misses thin out as the score falls would be to assume the answer."""

    def companions(self) -> list[Measure]:
        """The slopes are flat at the top of the ranking, where a rare class is sure to be met."""
        if not self._is_rare:
            return []
        # With two classes and no positive one, the rare one is the one less often predicted.
        rarer = int(np.bincount(self.outputs.prediction, stands_for(self.binding)).argmin())
        positive = rarer if self.positive is None else self.positive
        return [PRECISION.measure(replace(self.binding, positive=positive))]

    def caveats(self, totals: Floats) -> list[str]:
        text = (
            "Positives are very rare, so the interval allows for many that have low scores and "
            "that no draw has met. Precision in the top k rows can be measured more closely."
        )
        return [text] if self._is_rare else []

    def is_defined(self, inside: Floats, every: Floats) -> bool:
        return bool(0 < inside.sum() < (1 - 1e-12) * every.sum())

    def of_class(self, inside: Floats, every: Floats, span: slice) -> tuple[float, Floats, Floats]:
        outside = every - inside
        n_inside, n_outside = inside.sum(), outside.sum()
        beats = (from_here_down(outside) - outside / 2) / n_outside
        beaten_by = (np.cumsum(inside) - inside / 2) / n_inside
        area = float(inside @ beats / n_inside)
        of_outside = (beaten_by - area) / n_outside
        return area, (beats - area) / n_inside - of_outside, of_outside


class AveragePrecision(Area):
    """The precision from each score up, averaged over the class's rows."""

    undefined = "no labeled row is in the positive class"

    @cached_property
    def _is_lone(self) -> Bools:
        """The scores that just one row has."""
        n_rows = np.zeros(self.n_scores, np.intp)
        for place in self.place:
            np.add.at(n_rows, place[self.weight > 0], 1)
        return np.equal(n_rows, 1)

    def of_class(self, inside: Floats, every: Floats, span: slice) -> tuple[float, Floats, Floats]:
        lone, depth = self._is_lone[span], np.cumsum(every)
        precision = _precision(inside, every, lone)
        n_inside, share = inside.sum(), ratio(inside, depth, 0.0)
        area = float(inside @ precision / n_inside)
        of_inside = precision + from_here_down(share) - share * lone - area
        of_every = share * lone - from_here_down(share * precision)
        return area, of_inside / n_inside, of_every / n_inside

    def ratio_bias(self, totals: Floats, known: Floats, unbiased: Floats) -> tuple[float, float]:
        """In a sample, a lone row of the class raises its own precision by all that it stands for.

        In the pool it would count once, so the area may be lower by that difference.
        """
        inside, every = np.split(totals, 2)
        if self.averages_classes or not inside.sum() > 0:
            return super().ratio_bias(totals, known, unbiased)
        own = np.bincount(self.place[0], self.weight, self.n_scores)
        others = self._is_lone * np.maximum(every - own, 0)
        as_one = inside @ _precision(inside, every, self._is_lone, others) / inside.sum()
        as_many = inside @ _precision(inside, every, self._is_lone) / inside.sum()
        return max(float(as_many - as_one), 0.0), 0.0


def _precision(inside: Floats, every: Floats, lone: Bools, less: Floats | float = 0.0) -> Floats:
    """From each score up, with `less` of the weight at that score.

    A lone row counts only if it is in the class, and then all the weight at its score is. Putting
    that in, and not its estimate again, keeps a squared error out of the sum.
    """
    most = np.maximum(every, 0)
    found = np.cumsum(inside) - inside + np.where(lone, most, np.clip(inside, 0, most))
    # Held within 0 and 1, it would be biased.
    return np.clip(ratio(found - less, np.cumsum(every) - less, 1.0), -1, 2)


@dataclass(frozen=True)
class AreaMetric(Metric):
    """For the positive class; or, with several classes and no positive one, averaged over all."""

    area: type[Ranked]
    is_symmetric: bool = False  # of two classes, either gives the same

    def measure(self, binding: Binding) -> Ranked:
        return self.area(self.name, binding, self._classes(binding))

    def _classes(self, binding: Binding) -> Sequence[int]:
        n_classes = len(binding.label_type.classes)
        if binding.positive is not None:
            return [binding.positive]
        if n_classes > 2:
            return range(n_classes)
        if self.is_symmetric:
            return [n_classes - 1]
        raise FewlabelsError(
            f"{self.name} is about one of the two classes. Name it with pos_label= (--pos-label)."
        )


AREA_METRICS = (
    AreaMetric(
        "roc_auc",
        Words(
            "ROC AUC",
            "How often a row that is {cls} scores above one that is not: 0.5 is chance, 1 perfect",
        ),
        RocAuc,
        is_symmetric=True,
        takes_positive=True,
    ),
    AreaMetric(
        "average_precision",
        Words(
            "average precision",
            "Precision down the ranking by score, averaged over the rows that are {cls}",
        ),
        AveragePrecision,
        takes_positive=True,
    ),
)
