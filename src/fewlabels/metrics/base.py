"""A metric is one declaration: its name, its words, what it needs, and how it is measured."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from fewlabels.labels.base import LabelType
from fewlabels.labels.classes import Classes
from fewlabels.metrics.measure import Binding, Measure


class Words(NamedTuple):
    """For a reader who did not run the study. {cls} is the positive class; {k} and {at_precision}
    are those options.
    """

    name: str
    meaning: str = ""
    sentence: str | None = None  # for a {share}, which is then given as a percentage
    counted: str | None = None  # for the {count} of rows behind it


@dataclass(frozen=True)
class Metric(ABC):
    name: str
    words: Words
    _: KW_ONLY
    label_types: tuple[type[LabelType], ...] = (Classes,)  # a study aimed at it gets the first
    needs_model: bool = True  # or it is about the labels themselves
    needs_positive: bool = False
    takes_positive: bool = False  # it can do with one or without
    needs_beta: bool = False
    needs_k: bool = False
    needs_at_precision: bool = False
    variant: Metric | None = None  # what it becomes when given a `k` or an `at_precision`

    @property
    def options(self) -> set[str]:
        """Which of `k` and `at_precision` it can be given."""
        needs = {"k": self.needs_k, "at_precision": self.needs_at_precision}
        own = {name for name, needed in needs.items() if needed}
        return own | self.variant.options if self.variant else own

    def given(self, k: int | None, at_precision: float | None) -> Metric:
        return self if self.variant is None or (k, at_precision) == (None, None) else self.variant

    @abstractmethod
    def measure(self, binding: Binding) -> Measure:
        """The binding has all that the metric needs."""
