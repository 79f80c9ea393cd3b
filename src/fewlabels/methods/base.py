"""What a method is given, and what it must provide."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.measure import Measure
from fewlabels.records import Features, Fit, Floats, Frame, History, Labels, Outputs


@dataclass(frozen=True)
class Task:
    """A study as a method sees it. Rows outside the frame may have labels to learn from."""

    models: tuple[Outputs, ...]  # the first is the one that the study is about
    n_classes: int  # 0 in a regression
    frame: Frame
    targets: tuple[Measure, ...]
    features: Callable[[], Features]  # built at the first call
    hint: Floats | None = None  # a cheap judge's coded labels, NaN where it gave none
    # For what is derived from the rows alone, never from labels or `rng`: studies share it.
    cache: dict[str, Any] = field(default_factory=dict)

    @property
    def outputs(self) -> Outputs:
        return self.models[0]

    @property
    def n_rows(self) -> int:
        return len(self.frame.d)


class Published(NamedTuple):
    value: float
    std_error: float  # NaN where the paper gives none
    note: str


@dataclass(frozen=True)
class Method(ABC):
    """A method keeps nothing between calls. Its dataclass fields are its options."""

    @abstractmethod
    def fit(
        self, task: Task, labels: Labels, previous: Fit | None, rng: np.random.Generator
    ) -> Fit:
        """Beliefs and weights for the next round.

        `previous` is the last fit as stored. Since then labels may have been corrected or
        undone, and rows or classes added.
        """

    def next_round_size(self, n_labels: int) -> int:
        """Small rounds first, then a refit each time the drawn labels have grown by a share."""
        return max(10, math.ceil(0.2 * n_labels))

    def published(self, task: Task, history: History, measure: Measure) -> Published:
        """The paper's own estimate, from stored state and the labels. It fits nothing."""
        raise FewlabelsError(
            "This study's method has no published formula. Leave out estimator= (--estimator)."
        )
