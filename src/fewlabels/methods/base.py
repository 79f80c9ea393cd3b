"""What a method is given, and what it must provide."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from fewlabels import records
from fewlabels.errors import FewlabelsError
from fewlabels.inference.leads import Candidates
from fewlabels.inference.totals import Evidence
from fewlabels.metrics.measure import Measure
from fewlabels.questions.base import LabelType
from fewlabels.questions.classes import Classes
from fewlabels.questions.numbers import Numbers
from fewlabels.records import (
    Beliefs,
    Features,
    Fit,
    Floats,
    Frame,
    History,
    Ints,
    Labels,
    Outputs,
    Systems,
    Verdicts,
)

T = TypeVar("T", int, float)
Built = TypeVar("Built")
FOLDS = 5  # in `cross_fit`
TRUST = "trust"  # in a fit's state; see `trust_in_outside`


class Contest(NamedTuple):
    """For a study that spends its labels on naming the best."""

    candidates: Candidates
    within: float
    evidence: Callable[[], Evidence]


@dataclass(frozen=True)
class Task:
    """A study as a method sees it. Rows outside the frame may have labels to learn from."""

    models: tuple[Outputs, ...]  # the first is the one that the study is about
    label_type: LabelType
    frame: Frame
    targets: tuple[Measure, ...]
    features: Callable[[], Features]  # built at the first call
    hint: Floats | None = None  # a cheap judge's coded labels, NaN where it gave none
    # For what is derived from the rows alone, never from labels or `rng`: studies share it.
    cache: dict[Any, Any] = field(default_factory=dict)
    wanted: Ints | None = None  # if given, beliefs about other unlabeled rows will not be read
    other_questions: Callable[[], list[tuple[LabelType, list[Outputs]]]] = list  # and their models
    cost: Floats | None = None  # of labeling each row, above 0
    verdicts: Verdicts | None = None  # of the judges that the study has run
    systems: Systems | None = None
    contest: Contest | None = None

    @property
    def outputs(self) -> Outputs:
        return self.models[0]

    @property
    def n_classes(self) -> int:
        return len(self.label_type.classes)

    @property
    def n_rows(self) -> int:
        return len(self.frame.d)


def cached(task: Task, build: Callable[[Task], Built]) -> Built:
    """`build(task)`, made again only when rows, classes, models or the hint have changed."""
    given = task.hint, *task.models  # kept with the result, so that no others get their ids
    stamp = task.n_rows, task.n_classes, *map(id, given)
    return records.cached(task.cache, build, stamp, lambda: (build(task), given))[0]


class Published(NamedTuple):
    value: float
    std_error: float  # NaN where the paper gives none
    note: str


class FramePlan(ABC):
    """How a method would spread a new frame over the pool."""

    may_scan: bool  # whether a pool with no index may be read again, whole

    @abstractmethod
    def rows_by_partition(self, partition: Ints, n_rows: int) -> Ints:
        """To read from an index, given the partition of each of the task's rows, or -1."""

    @abstractmethod
    def strata_of(self, features: Features, outputs: Outputs) -> Ints:
        """Of any pool rows, in a scan."""

    @abstractmethod
    def rows_by_stratum(self, n_rows: int) -> Ints:
        """To keep from a scan."""


def option(default: T, low: float, high: float) -> T:
    """A method's field that is a number in a range: a whole one, if its default is."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Method(ABC):
    """A method keeps nothing between calls. Its dataclass fields are its options."""

    label_types: ClassVar[tuple[type[LabelType], ...]] = (Classes, Numbers)
    rereads_index: ClassVar[bool] = False  # it has a `next_frame`, so its first may be small
    uses_verdicts: ClassVar[bool] = False
    uses_costs: ClassVar[bool] = False

    @abstractmethod
    def fit(
        self, task: Task, labels: Labels, previous: Fit | None, rng: np.random.Generator
    ) -> Fit:
        """Beliefs and weights for the next round.

        `previous` is the last fit as stored. Since then labels may have been corrected or
        undone, and rows or classes added.
        """

    def believe(self, task: Task, labels: Labels, rng: np.random.Generator) -> Beliefs | None:
        """Beliefs alone, to correct a large round by its own answers. None leaves it as it is."""
        return None

    def next_round_size(self, n_labels: int) -> int:
        """Small rounds first, then a refit each time the drawn labels have grown by a share."""
        return max(10, math.ceil(0.2 * n_labels))

    def next_frame(
        self, task: Task, labels: Labels, previous: Fit | None, fit: Fit
    ) -> FramePlan | None:
        """A new sample of the pool to go on with. The number of labels may decide that, but
        never their values.
        """
        return None

    def published(self, task: Task, history: History, measure: Measure) -> Published:
        """The paper's own estimate, from stored state and the labels. It fits nothing."""
        raise FewlabelsError(
            "This study's method has no published formula. Leave out estimator= (--estimator)."
        )


def cross_fit(
    method: Method, task: Task, labels: Labels, own: Ints, rng: np.random.Generator
) -> Beliefs | None:
    """All rows are dealt into folds, and each fold is believed in without its answers in `own`.

    A row's belief then hardly depends on whether it was drawn, which keeps the estimate unbiased
    (Zrnic and Candes 2024). None if the method cannot do this.
    """
    fold = rng.integers(FOLDS, size=task.n_rows)
    is_own, parts = np.isin(labels.rows, own), []
    for number in range(FOLDS):
        others = labels.where(~is_own | (fold[labels.rows] != number))
        wanted = rows if len(rows := np.flatnonzero(fold == number)) else None
        if (beliefs := method.believe(replace(task, wanted=wanted), others, rng)) is None:
            return None
        parts.append((rows, beliefs.of(rows)))
    return Beliefs.joined(parts, task.n_rows)


def trust_in_outside(fit: Fit) -> float:
    """From 0 to 1: how far the pool's labels bore out those of rows from outside it."""
    return float(fit.state[TRUST][0]) if TRUST in fit.state else 1.0
