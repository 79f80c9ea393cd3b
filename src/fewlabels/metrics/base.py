"""A metric is one declaration: its name, its words, what it needs, and how it is measured."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from fewlabels.labels.base import LabelType
from fewlabels.labels.classes import Classes
from fewlabels.metrics.measure import Binding, Measure


class Words(NamedTuple):
    """For a reader who did not run the study. {cls} is the positive class."""

    name: str
    meaning: str = ""
    sentence: str | None = None  # for a {share}, which is then given as a percentage


@dataclass(frozen=True)
class Metric(ABC):
    name: str
    words: Words
    _: KW_ONLY
    label_types: tuple[type[LabelType], ...] = (Classes,)  # a study aimed at it gets the first
    needs_model: bool = True  # or it is about the labels themselves
    needs_positive: bool = False
    needs_beta: bool = False

    @abstractmethod
    def measure(self, binding: Binding) -> Measure:
        """The binding has all that the metric needs."""
