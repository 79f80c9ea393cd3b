"""The figures of a report."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fewlabels.analysis.classes import (
    CELLS_WITH_INTERVALS,
    confusion_matrix,
    has_confusions,
    labels_by_class,
)
from fewlabels.analysis.estimates import applies, estimate, estimate_by, usual_metrics
from fewlabels.analysis.failures.weak_slices import weak_slices
from fewlabels.analysis.gates import check
from fewlabels.analysis.scores import USUAL_BINS, calibration_table, curve_table, threshold_table
from fewlabels.errors import FewlabelsError
from fewlabels.inference.estimation import FEW_LABELS
from fewlabels.metrics.registry import find_metric
from fewlabels.records import Label, Tally
from fewlabels.reporting.wording import verdict_on_difference
from fewlabels.results import Check, Estimate, count_sentence, kind_of
from fewlabels.snapshot.quantity import Quantity, measure_of, model_index
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.text import listed, texts

MOST_CLASSES = MOST_IDS = 30
MOST_CONFUSIONS = 15
MOST_KEPT_COLUMNS = 4
OF_SCORES = ("roc_auc", "average_precision")
MOST_AVERAGED = 12  # classes, each of which has its scores sorted
PER_CLASS = ("prevalence", "precision", "recall", "f1")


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

    @property
    def is_thin(self) -> bool:
        return self.n_labels < FEW_LABELS and any(one.low < one.high for one in self.estimates)


@dataclass(frozen=True)
class Findings:
    snapshot: Snapshot
    quantity: Quantity  # what the report opens with

    @property
    def is_measured(self) -> bool:
        """With seed labels alone, finer figures would be guesses that look like measurements."""
        evidence = self.snapshot.evidence
        return bool(evidence.shares and evidence.known.labels.size)

    @property
    def is_census(self) -> bool:
        evidence = self.snapshot.evidence
        return evidence.frame.is_whole_pool and not evidence.unknown.any()

    @property
    def can_label_more(self) -> bool:
        evidence = self.snapshot.evidence
        return self.snapshot.is_reviewed or bool((evidence.frame.d * ~evidence.answered).any())

    def _estimate(self, quantity: Quantity) -> Estimate:
        return estimate(self.snapshot, quantity)

    def _as(self, name: Any) -> Quantity:
        """Another metric of the same class and model."""
        if name == self.quantity.metric:
            return self.quantity
        return self.quantity.with_metric(name)

    def metrics(self) -> list[tuple[Estimate, float, bool]]:
        """Each with what the seed labels say as if they were random, and whether it has units."""
        snapshot = self.snapshot
        labels = snapshot.pool_labels
        is_seed = labels.is_seed & ~np.isin(labels.rows, snapshot.random_sample)
        seeds = Tally.of(labels.rows[is_seed], labels.values[is_seed])
        rows = []
        of_scores = OF_SCORES if len(snapshot.settings.classes) <= MOST_AVERAGED else ()
        usual = (
            n for n in (*usual_metrics(snapshot), *of_scores) if applies(snapshot, self._as(n))
        )
        for name in dict.fromkeys([self.quantity.metric, *usual]):
            measure = measure_of(snapshot, quantity := self._as(name))
            naive = measure.value(measure.totals(seeds)) if seeds.labels.size else math.nan
            rows.append((self._estimate(quantity), naive, find_metric(str(name)).has_units))
        return rows

    def misses(self) -> str:
        """How many rows of the positive class the model misses, in words."""
        with suppress(FewlabelsError):  # no model, or no positive class
            if measure_of(self.snapshot, self.quantity).needs_model:
                return count_sentence(self._estimate(self._as("elusion")))
        return ""

    def gates(
        self, at_least: float | None, at_most: float | None, leave_out_cant_tell: bool
    ) -> list[Check]:
        """The main model's, and that of each other model that has the metric."""
        if (at_least, at_most) == (None, None):
            return []
        limits = at_least, at_most, leave_out_cant_tell
        gates = [check(self.snapshot, self.quantity, *limits)]
        for name in self.snapshot.model_names if gates[0].model else ():
            if name != gates[0].model:
                with suppress(FewlabelsError):  # the report names it as one that has no verdict
                    gates.append(check(self.snapshot, replace(self.quantity, model=name), *limits))
        return gates

    def favoured(self, gates: Sequence[Check]) -> str | None:
        """The later model that a reader would ship, and so wants the details of."""
        passing = [gate.model for gate in gates if gate]
        if self.snapshot.outputs().kind != "model":
            return None
        rivals = [
            row
            for row in self.comparisons[0]
            if kind_of(row.ours) == "model"
            and (row.verdict == "Better" or (row.model in passing and not gates[0]))
        ]
        direction = measure_of(self.snapshot, self.quantity).direction
        rivals.sort(key=lambda row: (row.model in passing, direction * row.difference.value))
        return rivals[-1].model if rivals else None

    @property
    def subject(self) -> str:
        """As in "the judge “gpt”"."""
        outputs = self.snapshot.outputs(model_index(self.snapshot, self.quantity.model))
        is_only = outputs.name == "prediction" and len(self.snapshot.model_names) == 1
        return f"the {outputs.kind}" + f" “{outputs.name}”" * (not is_only)

    def ids(self, rows: Sequence[int]) -> str:
        column = self.snapshot.take(rows, [self.snapshot.settings.roles.id]).column(0)
        return listed(texts(column).to_pylist(), MOST_IDS)

    def weak_slices(self) -> list[Estimate]:
        with suppress(FewlabelsError):  # no model, or no loss for each row
            quantity = Quantity(model=self.quantity.model, level=self.quantity.level)
            return weak_slices(self.snapshot, quantity, None)
        return []

    @cached_property
    def comparisons(self) -> tuple[list[Comparison], list[str]]:
        """Each later model against the first; and those that cannot be."""
        if not measure_of(self.snapshot, self.quantity).needs_model:
            return [], []
        rows, left_out = [], []
        first, *later = self.snapshot.model_names
        for name in later:
            quantity = replace(self.quantity, model=name)
            try:
                difference = self._estimate(replace(quantity, baseline=first))
            except FewlabelsError:  # such as log loss without probabilities
                left_out.append(name)
                continue
            ours, baseline = map(self._estimate, (quantity, replace(quantity, model=first)))
            direction = measure_of(self.snapshot, quantity).direction
            verdict = verdict_on_difference(difference, direction)
            rows.append(Comparison(name, ours, baseline, difference, verdict))
        return rows, left_out

    def judges(self) -> dict[str, list[Estimate]]:
        snapshot, settings = self.snapshot, self.snapshot.settings
        has_positive = settings.positive is not None or self.quantity.pos_label is not None
        quantities = list(map(self._as, snapshot.label_type.agreement_metrics(has_positive)))
        return {
            name: [self._estimate(replace(one, model=name)) for one in quantities]
            for name in (model.prediction for model in settings.roles.models if model.is_judge)
        }

    def slices(self, columns: Sequence[str]) -> dict[str, list[Estimate]]:
        """Of these columns and the one aimed at; by default also of those kept for slices."""

        def by(column: str) -> list[Estimate]:
            return estimate_by(self.snapshot, self.quantity, column, None)

        settings = self.snapshot.settings
        found = {name: by(name) for name in dict.fromkeys([*columns, *settings.aimed_columns])}
        for name in () if columns else settings.roles.keep[:MOST_KEPT_COLUMNS]:
            if name not in found:
                with suppress(FewlabelsError):  # too many values to slice by
                    found[name] = by(name)
        return found

    def confusion(self) -> dict[str, Any] | None:
        """The `commonest` errors and, with few classes, a `grid` of true ones by predictions."""
        if not (self.is_measured and has_confusions(self.snapshot)):
            return None
        table = confusion_matrix(self.snapshot, self.quantity)
        cells, n = table.to_pylist(), len(self.snapshot.label_type.offered)
        errors = (c for c in cells if c["label"] != c["prediction"] and c["n_labels"])
        starts = range(0, n * n, n) if n**2 <= CELLS_WITH_INTERVALS else ()
        return {
            "grid": [cells[start : start + n] for start in starts],
            "commonest": sorted(errors, key=lambda cell: -cell["share"])[:MOST_CONFUSIONS],
        }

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
            quantities = map(quantity.with_metric, metrics)
            estimates = list(map(self._estimate, quantities))
            rows.append(ClassRow(classes[code], int(counts[code]), estimates))
        return rows

    def of_the_score(self) -> dict[str, pa.Table | None]:
        """None for what the score does not allow."""
        snapshot, quantity = self.snapshot, self.quantity
        tables: dict[str, pa.Table | None] = dict.fromkeys(("thresholds", "curves", "calibration"))
        if not self.is_measured:
            return tables
        with suppress(FewlabelsError):  # no score, or no positive class
            tables["thresholds"] = threshold_table(snapshot, quantity, None)
            tables["curves"] = curve_table(snapshot, quantity, None)
        with suppress(FewlabelsError):  # no probabilities
            tables["calibration"] = calibration_table(snapshot, quantity, USUAL_BINS)
        return tables
