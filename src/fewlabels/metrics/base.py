"""A metric is one declaration: its name, its words, what it needs, and how it is measured."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import NamedTuple

from fewlabels.metrics.measure import Binding, Measure
from fewlabels.metrics.options import OPTIONS, Options
from fewlabels.questions.base import LabelType
from fewlabels.questions.classes import Classes


class Words(NamedTuple):
    """For a reader who did not run the study. {cls} is the positive class, and {k} that option."""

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
    needs: tuple[str, ...] = ()  # of the `OPTIONS`
    may_take: tuple[str, ...] = ()  # and those that it can do without
    variant: Metric | None = None  # what it becomes when given all that the variant needs
    options: Options = field(default_factory=dict, compare=False)  # those that it was given

    @property
    def has_units(self) -> bool:
        """Whether it is in the labels' units, and so cannot share an axis with a rate."""
        return False

    def takes(self, option: str) -> bool:
        return OPTIONS[option].is_for_any or option in (self.variant or self).needs

    def given(self, options: Options) -> Metric:
        """With those of the options that it takes."""
        own = {name: value for name, value in options.items() if self.takes(name)}
        variant = self.variant if self.variant and own.keys() >= {*self.variant.needs} else self
        return replace(variant, options=own)

    @abstractmethod
    def measure(self, binding: Binding) -> Measure:
        """The binding has all that the metric needs."""
