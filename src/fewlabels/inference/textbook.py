"""What a saving is measured against: a plain random sample, with the usual interval.

Rows are drawn in proportion to their weight, among those whose label can matter. A share gets
Wilson's interval, and all else the normal one; both with the finite-population correction.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewlabels.metrics.measure import Measure
from fewlabels.records import Floats, Tally


@dataclass(frozen=True)
class Textbook:
    variance: float  # of the estimate from one label
    n_rows: float
    counted: float | None  # for a share, the part of the labels that are in its denominator
    is_weighted: bool

    @classmethod
    def of(cls, measure: Measure, tallies: Sequence[Tally], totals: Floats, d: Floats) -> Textbook:
        """On the pool that these tallies describe."""
        scope = np.logical_or.reduce([part.weight > 0 for part in measure.parts]) & measure.scope()
        weight = np.max([part.weight for part in measure.parts], axis=0) * scope
        gradient, per_weight, squares = measure.gradient(totals), scope / (weight + ~scope), 0.0
        for tally in tallies:
            values = measure.contributions(tally.rows, tally.labels, gradient)
            of_rows = np.einsum("sn,sn,sn->n", tally.mass, values, values)
            squares += float(of_rows @ per_weight[tally.rows])
        whole, among = float(d @ weight), measure.share_among(totals)
        return cls(
            max(squares * whole, 0.0),
            float(d @ scope),
            None if among is None or not whole > 0 else min(among / whole, 1.0),
            bool(scope.any() and np.ptp(weight[scope]) > 0),
        )

    def width(self, n_labels: Floats, critical: float) -> Floats:
        inverse = np.maximum(1 / n_labels - 1 / self.n_rows, 0)
        wilson = critical**2 * inverse / self.counted if self.counted else 0.0
        width: Floats = np.sqrt(4 * critical**2 * self.variance * inverse + wilson**2) / (
            1 + wilson
        )
        return width

    def labels(self, width: float, critical: float) -> float:
        """How many it needs for an interval this wide."""
        counts = np.geomspace(1, max(self.n_rows, 1), 4000)
        return float(np.interp(-width, -self.width(counts, critical), counts))
