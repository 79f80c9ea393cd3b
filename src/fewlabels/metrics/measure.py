"""A measure is a metric bound to a study's rows: a smooth function of a few pool totals."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewlabels.metrics import constants
from fewlabels.metrics.lists.imagined import Imagination
from fewlabels.metrics.options import Options
from fewlabels.questions.base import LabelType
from fewlabels.records import Beliefs, Bools, Codes, Floats, Ints, Outputs, Tally
from fewlabels.results import Note

T = TypeVar("T")
Array = NDArray[Any]  # real, or complex while a gradient is taken
Rows = Ints | slice
Ends = tuple[float, float]
ALL = slice(None)
MISSED = 3.0  # the rule of three: what a sample with none of a kind leaves possible


@dataclass(frozen=True)
class Binding:
    """What a metric is measured on."""

    label_type: LabelType
    outputs: Outputs  # for a metric that needs no model, only a first guess at the labels
    weight: Floats  # of each row: the user's weight, and 0 outside a slice
    positive: int | None = None
    options: Options = field(default_factory=dict)  # those that the metric needs, set by `bind`
    d: Floats | None = None  # the pool rows that each row stands for; 1 if left out
    weightless_classes: Bools | bool = False  # those of rows to which the user gave the weight 0
    first_outputs: Outputs | None = None  # the study's first model's, if `outputs` may be another's
    counted_in: str = "rows"  # or the name of the weights
    n_declared_classes: int = 0  # the first of the classes, which the user said are all there are
    score_is_declared: bool = False  # the user said what kind it is
    threshold: float | None = None  # set if `outputs` are those that it would give
    absent: Bools | None = None  # the rows of those parts of the pool that have none of the slice

    @property
    def classes_are_declared(self) -> bool:
        return bool((self.label_type.offered_codes < self.n_declared_classes).all())

    def where(self, rows: Bools | None) -> Binding:
        """On these rows alone. None is all of them."""
        return self if rows is None else replace(self, weight=self.weight * rows)


class Measure(ABC):
    """Row `i` with a label adds a vector `z_i` to the totals, and `formula` reads the totals."""

    n_totals: int
    limits: tuple[float, float] = (0.0, 1.0)
    direction: int = 1  # 1 when higher is better, -1 when lower is, 0 when unknown
    undefined: str = "no row that it is about has a label"
    error_power: int = 2  # where errors have a size, the power of it that the loss goes with
    averages_classes: bool = False
    has_thin_ratios: bool = False  # it adds up ratios of counts, of which each may have few labels
    needs_model: bool = True  # or it is about the labels themselves
    needs_labels: bool = True  # or it is about the predictions alone
    is_paired: bool = False  # a difference on the same rows, of which perhaps only a few count
    is_opaque: bool = False  # a function of the user's: which labels it minds is unknown

    def __init__(self, name: str, binding: Binding) -> None:
        self.name, self.binding, self.label_type = name, binding, binding.label_type
        self.outputs, self.weight, self.positive = binding.outputs, binding.weight, binding.positive

    @property
    def n_classes(self) -> int:
        return len(self.label_type.classes)

    @property
    def has_two_classes(self) -> bool:
        """Not counting those that were removed."""
        return len(self.label_type.offered) == 2

    @property
    def parts(self) -> tuple[Measure, ...]:
        """A measure for each model that this one is about."""
        return (self,)

    @property
    def is_bounded(self) -> bool:
        """Whether one row's label can move the metric only so far."""
        return self.label_type.has_bounded_errors or bool(np.isfinite(self.limits).all())

    @property
    def can_be_gated(self) -> bool:
        """Whether `surprises` and `possible_labels` span all that a row can do."""
        return bool(np.isfinite(self.limits).all())

    @property
    def has_bounded_leads(self) -> bool:
        """Whether one row's label can put it only so far ahead of another model's."""
        return self.can_be_gated

    @property
    def tail_power(self) -> int:
        """The power of a very large error that its effect goes with."""
        return self.error_power

    def imagining(self, prediction: Codes, weight: Floats) -> Measure:
        """As if the rows had these predictions and weights. Its totals add to this one's."""
        other = copy.copy(self)
        other.outputs, other.weight = replace(self.outputs, prediction=prediction), weight
        return other

    @abstractmethod
    def totals(self, tally: Tally) -> Floats:
        """The sum of mass times `z`."""

    @abstractmethod
    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        """`gradient . z` for each candidate label of each row: (candidates, rows)."""

    @abstractmethod
    def formula(self, totals: Array) -> Array:
        """The metric along the last axis. Analytic, so that it also takes complex totals."""

    def feasible(self, totals: Floats, known: Floats) -> Floats:
        """Estimated totals, moved to where the known labels allow them to be."""
        return totals

    def bounds(self, known: Floats, unknown: Floats) -> tuple[float, float]:
        """The values still possible when each row has `unknown` unlabeled pool rows behind it."""
        return self.limits

    def scope(self) -> Bools:
        """The rows whose label can matter, going by their prediction."""
        return np.ones(len(self.weight), bool)

    def telling_rows(self) -> Rows:
        """Those outside which no label matters; all rows, unless picking them saves time."""
        matters = np.any([(part.weight > 0) & part.scope() for part in self.parts], axis=0)
        return np.flatnonzero(matters) if 0 < matters.mean() < 0.6 else ALL

    def own_ends(self, totals: Floats, ends_of: Callable[[Measure], Ends]) -> Ends | None:
        """For a metric that is not smooth: its interval, from those of other measures."""
        return None

    def denominator(self) -> Floats | None:
        """For a share of some rows that are known without labels, those rows' weights."""
        return None

    def share_among(self, totals: Floats) -> float | None:
        """If the metric is a share of some rows, their weight."""
        return None

    def rare_tail(self, d: Floats) -> Bools | None:
        """With very rare positives, the rows among which misses could hide; otherwise None."""
        return None

    def companions(self) -> list[Measure]:
        """What must be measured too, for this one to have an interval."""
        return []

    def unseen_classes(
        self, totals: Floats, known: Floats, unbiased: Floats
    ) -> tuple[float, float]:
        """How far down and up an average could move, were it over other classes than it seems.

        It is linearised at `totals`, which are the `unbiased` ones, smoothed.
        """
        return 0.0, 0.0

    def averaged(self, totals: Floats) -> Bools:
        """The classes that count, if it `averages_classes`."""
        raise NotImplementedError

    def assumptions(self, known: Floats) -> list[Note]:
        return []

    def readings(self) -> list[Note]:
        """What a reader must know to understand the figure."""
        return [Note(text, "reading") for text in self.label_type.reading_notes()]

    def caveats(self, totals: Floats) -> list[str]:
        return []

    def imagination(self) -> Imagination:
        """Where labels are lists: about the labels that beliefs choose among."""
        raise NotImplementedError

    def wrong_labels(self, error: float = 0.0) -> Codes:
        """For each row, a label that makes the model wrong: by `error`, if errors have a size."""
        return self._kept(self.label_type.wrong_labels, self.positive, error)

    def possible_labels(self, rows: Ints, known: Tally) -> Codes:
        """(candidates, rows) or (candidates, 1), among which are each row's best and worst."""
        prediction = self.outputs.prediction
        error = self.label_type.surprising_error(known.labels[0], known.rows, prediction)
        return self.label_type.extreme_labels(prediction[rows], constants.SKIPPED_ERROR * error)

    def surprises(self, known: Tally) -> Codes:
        """A few labels for each row, (candidates, rows), that span what it could do to the metric.

        With many classes they are spread evenly over those, not piled on the worst one.
        """
        prediction = self.outputs.prediction
        error = self.label_type.surprising_error(known.labels[0], known.rows, prediction)
        others = self._kept(self.label_type.other_labels, error)[0]
        usual = self.label_type.nearest_labels(prediction)
        return np.vstack([usual, self.wrong_labels(error), others])

    def _kept(self, make: Callable[..., T], *options: Any) -> T:
        """`make(prediction, *options)`, which the next cell of a table often needs again."""
        cache, key = self.outputs.cache, (self.label_type, options)
        if cache.get(make.__name__, [None])[0] != key:
            cache[make.__name__] = key, make(self.outputs.prediction, *options)
        kept: T = cache[make.__name__][1]
        return kept

    def numbers(self, rows: Rows) -> Ints:
        return np.arange(len(self.weight))[rows]

    def sum(self, tallies: Iterable[Tally]) -> Floats:
        return sum((self.totals(tally) for tally in tallies), np.zeros(self.n_totals))

    def value(self, totals: Floats) -> float:
        with np.errstate(all="ignore"):
            return float(self.formula(totals))

    def moving_totals(self) -> Ints:
        """Those that the formula reads."""
        return np.arange(self.n_totals)

    def gradient(self, totals: Floats) -> Floats:
        """By the complex step, which is exact to rounding (Squire and Trapp 1998)."""
        step = 1e-20 * max(float(np.abs(totals).max()), 1e-100)
        gradient, moving = np.zeros(len(totals)), self.moving_totals()
        for some in np.array_split(moving, 1 + len(moving) // 256):
            moved = (some[:, None] == np.arange(len(totals))) * (1j * step)
            with np.errstate(all="ignore"):
                gradient[some] = self.formula(totals + moved).imag / step
        return np.nan_to_num(gradient, posinf=0.0, neginf=0.0)

    def slope(self, totals: Floats, change: Floats) -> float:
        """`gradient . change`, by a single complex step."""
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(self.formula(totals + 1e-20j * change).imag * 1e20))

    def moments(self, beliefs: Beliefs, gradient: Floats) -> tuple[Floats, Floats]:
        """Mean and variance of each row's linearised contribution, under the beliefs."""
        rows, (mean, variance) = self.telling_rows(), np.zeros((2, len(self.weight)))
        if rows is not ALL:  # on the other rows, one label is as good as another
            mean += self.contributions(ALL, beliefs.labels[:1], gradient).sum(0) * beliefs.total
        values = self.contributions(rows, beliefs.labels_of(rows), gradient)
        chances = beliefs.probability[:, rows]
        mean[rows] = np.einsum("sn,sn->n", chances, values)
        values = values - mean[rows]
        variance[rows] = np.einsum("sn,sn,sn->n", chances, values, values)
        return mean, variance


def ratio(numerator: Array, denominator: Array, otherwise: float = np.nan) -> Array:
    defined = denominator.real > 0
    return np.where(defined, numerator / np.where(defined, denominator, 1), otherwise)
