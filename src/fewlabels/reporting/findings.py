"""The figures of a report. Each estimate comes from a method of Study."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fewlabels.analysis.estimates import CELLS_WITH_INTERVALS, usual_metrics
from fewlabels.analysis.measures import make_measure
from fewlabels.errors import FewlabelsError
from fewlabels.inference.estimation import FEW_LABELS
from fewlabels.metrics.measure import Measure
from fewlabels.records import Estimate, Label, Tally
from fewlabels.reporting.wording import verdict_on_difference
from fewlabels.store import draws
from fewlabels.study.study import Study

MOST_CLASSES = 30
MOST_CONFUSIONS = 15
MOST_KEPT_COLUMNS = 4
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
    study: Study
    metric: str
    pos_label: Label | None
    beta: float | None
    model: str | None
    confidence_level: float

    @property
    def options(self) -> dict[str, Any]:
        """As `Study.estimate` and its kin take them."""
        names = ("pos_label", "beta", "model", "confidence_level")
        return {name: getattr(self, name) for name in names}

    def measure(self, metric: str) -> Measure:
        return make_measure(
            self.study._file, metric, pos_label=self.pos_label, beta=self.beta, model=self.model
        )

    def metrics(self) -> list[MetricRow]:
        file = self.study._file
        labels = file.replay().labels()
        is_seed = labels.is_seed & ~np.isin(labels.rows, draws.random_sample_rows(file.database))
        seeds = Tally.of(labels.rows[is_seed], labels.values[is_seed])
        rows = []
        for name in dict.fromkeys([self.metric, *usual_metrics(file)]):
            measure = self.measure(name)
            naive = measure.value(measure.totals(seeds)) if seeds.labels.size else math.nan
            rows.append(MetricRow(self.study.estimate(name, **self.options), naive))
        return rows

    def comparisons(self) -> tuple[list[Comparison], list[tuple[str, str]]]:
        """Each later model against the first; and those that cannot be, with the reason."""
        study, rows, left_out = self.study, [], []
        first, *later = (model.prediction for model in study._file.settings.roles.models)
        for name in later:
            options = {**self.options, "model": name}
            try:
                difference = study.compare(self.metric, baseline=first, **options)
            except FewlabelsError as error:  # such as log loss without probabilities
                left_out.append((name, str(error)))
                continue
            ours = study.estimate(self.metric, **options)
            baseline = study.estimate(self.metric, **{**options, "model": first})
            verdict = verdict_on_difference(difference, self.measure(self.metric).direction)
            rows.append(Comparison(name, ours, baseline, difference, verdict))
        return rows, left_out

    def slices(self, columns: Sequence[str]) -> dict[str, list[Estimate]]:
        """Of these columns and the one aimed at; by default also of those kept for slices."""
        settings = self.study._file.settings
        named = dict.fromkeys(filter(None, [*columns, settings.aim_by]))
        found = {name: self.study.estimate_by(name, self.metric, **self.options) for name in named}
        for name in () if columns else settings.roles.keep[:MOST_KEPT_COLUMNS]:
            if name not in found:
                with suppress(FewlabelsError):  # too many values to slice by
                    found[name] = self.study.estimate_by(name, self.metric, **self.options)
        return found

    def confusion(self) -> dict[str, Any]:
        """A `grid` of true classes by predictions or, with many classes, the `commonest` errors."""
        classes = self.study._file.settings.classes
        table = self.study.confusion_matrix(
            model=self.model, confidence_level=self.confidence_level
        )
        cells, n = table.to_pylist(), len(classes)
        if n**2 <= CELLS_WITH_INTERVALS:
            return {"grid": [cells[start : start + n] for start in range(0, n * n, n)]}
        errors = (cell for cell in cells if cell["label"] != cell["prediction"])
        return {"commonest": sorted(errors, key=lambda cell: -cell["share"])[:MOST_CONFUSIONS]}

    def per_class(self) -> list[ClassRow]:
        """Of the classes with most labels."""
        file = self.study._file
        classes, labels = file.settings.classes, file.evidence().known.labels[0]
        counts = np.bincount(labels.astype(int), minlength=len(classes))
        rows = []
        for code in np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES]).tolist():
            options = {**self.options, "pos_label": classes[code]}
            estimates = [self.study.estimate(name, **options) for name in PER_CLASS]
            recall = make_measure(file, "recall", pos_label=classes[code], model=self.model)
            is_rare = recall.rare_tail(file.frame().d) is not None and not _are_exact(estimates)
            rows.append(ClassRow(classes[code], int(counts[code]), estimates, is_rare))
        return rows

    def thresholds(self) -> pa.Table | None:
        with suppress(FewlabelsError):  # no score, or no positive class
            return self.study.thresholds(
                pos_label=self.pos_label, model=self.model, confidence_level=self.confidence_level
            )
        return None
