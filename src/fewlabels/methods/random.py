"""Uniform sampling: Katariya et al., Eq. 2, and Sawade et al.'s "passive"."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fewlabels.methods.base import Method, Published, Task
from fewlabels.metrics.measure import Measure
from fewlabels.questions.base import LabelType
from fewlabels.records import Beliefs, Fit, History, Labels, Tally


@dataclass(frozen=True)
class Random(Method):
    label_types = (LabelType,)

    def fit(
        self, task: Task, labels: Labels, previous: Fit | None, rng: np.random.Generator
    ) -> Fit:
        return Fit(Beliefs.none(task.n_rows), task.frame.d)

    def next_round_size(self, n_labels: int) -> int:
        return max(25, super().next_round_size(n_labels))

    def published(self, task: Task, history: History, measure: Measure) -> Published:
        labels = history.labels
        return Published(
            measure.value(measure.totals(Tally.of(labels.rows, labels.values))),
            np.nan,
            "The plain average of all labels, seed labels included (Katariya et al., Eq. 2).",
        )
