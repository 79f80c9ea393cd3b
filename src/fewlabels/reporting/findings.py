"""The figures of a report."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fewlabels.analysis.classes import CELLS_WITH_INTERVALS, confusion_matrix, labels_by_class
from fewlabels.analysis.estimates import estimate, estimate_by, usual_metrics
from fewlabels.analysis.thresholds import threshold_table
from fewlabels.errors import FewlabelsError
from fewlabels.inference.estimation import FEW_LABELS
from fewlabels.metrics.registry import find_metric
from fewlabels.records import Label, Tally
from fewlabels.reporting.wording import verdict_on_difference
from fewlabels.results import Estimate
from fewlabels.snapshot.quantity import (
    Quantity,
    measure_of,
)
from fewlabels.snapshot.snapshot import Snapshot

MOST_CLASSES = 30
MOST_CONFUSIONS = 15
MOST_KEPT_COLUMNS = 4
OPTIONS = ("pos_label", "beta", "k", "at_precision", "model")
PER_CLASS = ("prevalence", "precision", "recall", "f1")


class MetricRow(NamedTuple):
    estimate: Estimate
    naive: float  # from the seed labels, as if they were a random sample


class Comparison(NamedTuple):
    model: str
    ours: Estimate
    baseline: Estimate
    difference: Estimate
    verdict: str


class JudgeRow(NamedTuple):
    name: str
    agreement: list[Estimate]


class ClassRow(NamedTuple):
    label: Label
    n_labels: int
    estimates: list[Estimate]  # in the order of PER_CLASS
    is_rare: bool  # so that no sample can rule out misses

    @property
    def is_thin(self) -> bool:
        return self.n_labels < FEW_LABELS and not _are_exact(self.estimates)


def _are_exact(estimates: Sequence[Estimate]) -> bool:
    return not any(one.low < one.high for one in estimates)


@dataclass(frozen=True)
class Findings:
    snapshot: Snapshot
    quantity: Quantity  # what the report opens with
    confidence_level: float

    @property
    def options(self) -> dict[str, Any]:
        """As the commands take them."""
        named = {name: getattr(self.quantity, name) for name in OPTIONS}
        return named | {"confidence_level": self.confidence_level}

    def _estimate(self, quantity: Quantity) -> Estimate:
        return estimate(self.snapshot, quantity, self.confidence_level)

    def _as(self, name: Any) -> Quantity:
        """Another metric of the same class and model."""
        if name == self.quantity.metric:
            return self.quantity
        return replace(self.quantity, metric=name, k=None, at_precision=None)

    def metrics(self) -> list[MetricRow]:
        snapshot = self.snapshot
        labels = snapshot.replay.labels()
        is_seed = labels.is_seed & ~np.isin(labels.rows, snapshot.random_sample)
        seeds = Tally.of(labels.rows[is_seed], labels.values[is_seed])
        rows = []
        for name in dict.fromkeys([self.quantity.metric, *usual_metrics(snapshot)]):
            measure = measure_of(snapshot, quantity := self._as(name))
            naive = measure.value(measure.totals(seeds)) if seeds.labels.size else math.nan
            rows.append(MetricRow(self._estimate(quantity), naive))
        return rows

    def comparisons(self) -> tuple[list[Comparison], list[tuple[str, str]]]:
        """Each later model against the first; and those that cannot be, with the reason."""
        if not measure_of(self.snapshot, self.quantity).needs_model:
            return [], []
        rows, left_out = [], []
        first, *later = self.snapshot.model_names
        for name in later:
            quantity = replace(self.quantity, model=name)
            try:
                difference = self._estimate(replace(quantity, baseline=first))
            except FewlabelsError as error:  # such as log loss without probabilities
                left_out.append((name, str(error)))
                continue
            ours, baseline = (
                self._estimate(quantity),
                self._estimate(replace(quantity, model=first)),
            )
            verdict = verdict_on_difference(
                difference, measure_of(self.snapshot, quantity).direction
            )
            rows.append(Comparison(name, ours, baseline, difference, verdict))
        return rows, left_out

    def judges(self) -> list[JudgeRow]:
        snapshot, settings = self.snapshot, self.snapshot.settings
        has_positive = settings.positive is not None or self.quantity.pos_label is not None
        quantities = list(map(self._as, snapshot.label_type.agreement_metrics(has_positive)))
        return [
            JudgeRow(name, [self._estimate(replace(one, model=name)) for one in quantities])
            for name in (model.prediction for model in settings.roles.models if model.is_judge)
        ]

    def slices(self, columns: Sequence[str]) -> dict[str, list[Estimate]]:
        """Of these columns and the one aimed at; by default also of those kept for slices."""

        def by(column: str) -> list[Estimate]:
            return estimate_by(self.snapshot, self.quantity, column, None, self.confidence_level)

        settings = self.snapshot.settings
        found = {
            name: by(name) for name in dict.fromkeys(filter(None, [*columns, settings.aim_by]))
        }
        for name in () if columns else settings.roles.keep[:MOST_KEPT_COLUMNS]:
            if name not in found:
                with suppress(FewlabelsError):  # too many values to slice by
                    found[name] = by(name)
        return found

    def confusion(self) -> dict[str, Any]:
        """A `grid` of true classes by predictions or, with many classes, the `commonest` errors."""
        table = confusion_matrix(self.snapshot, self.quantity, self.confidence_level)
        cells, n = table.to_pylist(), len(self.snapshot.label_type.offered)
        if n**2 <= CELLS_WITH_INTERVALS:
            return {"grid": [cells[start : start + n] for start in range(0, n * n, n)]}
        errors = (cell for cell in cells if cell["label"] != cell["prediction"])
        return {"commonest": sorted(errors, key=lambda cell: -cell["share"])[:MOST_CONFUSIONS]}

    def per_class(self) -> list[ClassRow]:
        """Of the classes with most labels."""
        snapshot = self.snapshot
        classes, counts = snapshot.label_type.offered, labels_by_class(snapshot)
        metrics = [
            m for m in map(find_metric, PER_CLASS) if snapshot.model_names or not m.needs_model
        ]
        rows = []
        for code in np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES]).tolist():
            quantity = replace(self.quantity, pos_label=classes[code])
            quantities = [replace(quantity, metric=metric) for metric in metrics]
            estimates = list(map(self._estimate, quantities))
            tail = measure_of(snapshot, quantities[-1]).rare_tail(snapshot.frame().d)
            is_rare = tail is not None and not _are_exact(estimates)
            rows.append(ClassRow(classes[code], int(counts[code]), estimates, is_rare))
        return rows

    def thresholds(self) -> pa.Table | None:
        with suppress(FewlabelsError):  # no score, or no positive class
            return threshold_table(self.snapshot, self.quantity, None, self.confidence_level)
        return None
