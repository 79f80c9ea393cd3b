"""How well a judge agrees with the labelers, beyond what chance would give."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fewlabels.metrics.base import Metric, Words
from fewlabels.metrics.confusion import RECALL, ConfusionMetric, Counts
from fewlabels.metrics.measure import Array, Binding, ByTerms, Measure, ratio
from fewlabels.questions.scale import Scale
from fewlabels.records import Codes, Floats, Ints

_ALL_ALIKE = "the labels and the verdicts are all one and the same"


@dataclass(frozen=True)
class Kappa(Metric):
    """Cohen's on a scale, with his quadratic weights (1968)."""

    def measure(self, binding: Binding) -> Measure:
        return WeightedKappa(self.name, binding)


def _kappa(c: Counts) -> Array:
    """Cohen's (1960)."""
    pairs = c.actual.sum(-1) * c.predicted.sum(-1)
    apart_by_chance = pairs - (c.actual * c.predicted).sum(-1)
    apart_by_chance = np.where(apart_by_chance.real > 1e-12 * pairs.real, apart_by_chance, 0)
    return 1 - ratio(c.fp.sum(-1) * c.actual.sum(-1), apart_by_chance)


class WeightedKappa(ByTerms):
    """Totals: the weight, then its sums of y, p, y^2 + p^2 and (y - p)^2, for label and verdict.

    Both are taken from the middle of the scale, which keeps the sums small.
    """

    n_totals = 5
    limits = (-1.0, 1.0)
    undefined = _ALL_ALIKE

    def terms(self, rows: Ints, labels: Codes) -> list[Floats]:
        middle = sum(self.label_type.limits) / 2
        y, p = labels - middle, self.outputs.prediction[rows] - middle
        return [np.ones(1), y, p, y**2 + p**2, (y - p) ** 2]

    def formula(self, totals: Array) -> Array:
        n, y, p, squares, apart = np.moveaxis(totals, -1, 0)
        by_chance = n * squares - 2 * y * p
        by_chance = np.where(by_chance.real > 1e-12 * (n * squares).real, by_chance, 0)
        return 1 - ratio(n * apart, by_chance)


_KAPPA = Words("kappa", "Agreement with the labelers: 1 is perfect, and 0 is chance")
AGREEMENT_METRICS = (
    ConfusionMetric("kappa", _KAPPA, _kappa, undefined=_ALL_ALIKE, monotone=False, lowest=-1.0),
    Kappa("kappa", _KAPPA, label_types=(Scale,)),
    replace(RECALL, name="sensitivity", words=RECALL.words._replace(name="sensitivity")),
)
