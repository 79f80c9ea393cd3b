"""A measure is a metric bound to a study's rows: a smooth function of a few pool totals."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewlabels.metrics import constants
from fewlabels.metrics.options import Options
from fewlabels.questions.base import LabelType
from fewlabels.questions.lists.imagined import Imagination
from fewlabels.records import ALL as ALL
from fewlabels.records import Beliefs, Bools, Codes, Floats, Ints, Outputs, Tally
from fewlabels.results import Note

Array = NDArray[Any]  # real, or complex while a gradient is taken
Rows = Ints | slice
Ends = tuple[float, float]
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
    is_of_one_class: bool = False  # all that it minds of a label is whether it is the positive one
    is_share: bool = False  # a mean of a value that is 0 or 1
    is_linear: bool = False  # the second of two totals over the first, which no label moves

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
    def has_sized_errors(self) -> bool:
        """Whether a label may be any distance from the prediction."""
        return not self.label_type.has_bounded_errors

    @property
    def is_bounded(self) -> bool:
        """Whether one row's label can move the metric only so far."""
        return not self.has_sized_errors or bool(np.isfinite(self.limits).all())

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
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(other, name)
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

    def joint_move(self, own: Floats, other: Floats) -> Floats:
        """Given how `feasible` moves its totals and another model's: a move that suits both."""
        return np.maximum(own, other)

    def bounds(self, known: Floats, unknown: Floats) -> Ends:
        """The values still possible when each row has `unknown` unlabeled pool rows behind it."""
        return self.limits

    def scope(self) -> Bools:
        """The rows whose label can matter, going by their prediction."""
        return np.ones(len(self.weight), bool)

    @cached_property
    def matters(self) -> Bools:
        """The rows that have weight and are in scope."""
        matters: Bools = (self.weight > 0) & self.scope()
        return matters

    @cached_property
    def telling_rows(self) -> Rows:
        """Those outside which no label matters."""
        return picked(np.any([part.matters for part in self.parts], axis=0))

    def disputed_rows(self) -> Ints:
        """Those for which its models predict unlike labels."""
        return np.empty(0, np.intp)

    def moot_rows(self) -> Ints:
        """Those on which any label moves its models alike, whatever the other rows hold."""
        return np.empty(0, np.intp)

    def own_ends(self, totals: Floats, ends_of: Callable[[Measure], Ends]) -> Ends | None:
        """For a metric that is not smooth: its interval, from those of other measures."""
        return None

    def allowed_ends(self, ends: Ends, value: float, normal_margin: float) -> Ends:
        """The usual ends, moved out where they are known to fall short for this metric."""
        return ends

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

    def ratio_bias(self, totals: Floats, known: Floats, unbiased: Floats) -> Ends:
        """How far down and up the value may be off, as a ratio of counts that have few labels.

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
        make = partial(self.label_type.wrong_labels, self.outputs.prediction, self.positive, error)
        return self.outputs.kept("wrong", make, (self.label_type, self.positive, error))

    def surprising_error(self, known: Tally) -> float:
        """The size of an error that the sample may well have missed; 0 if errors have none."""
        prediction = self.outputs.prediction
        return self.label_type.surprising_error(known.labels[0], known.rows, prediction)

    def possible_labels(self, rows: Ints, known: Tally) -> Codes:
        """(candidates, rows) or (candidates, 1), among which are each row's best and worst."""
        error = constants.SKIPPED_ERROR * self.surprising_error(known)
        return self.label_type.extreme_labels(self.outputs.prediction[rows], error)

    def surprises(self, known: Tally) -> Codes:
        """A few labels for each row, (candidates, rows), that span what it could do to the metric.

        With many classes they are spread evenly over those, not piled on the worst one.
        """
        prediction, error = self.outputs.prediction, self.surprising_error(known)
        make = partial(self.label_type.other_labels, prediction, error)
        others = self.outputs.kept("others", make, (self.label_type, error))[0]
        usual = self.label_type.nearest_labels(prediction)
        return np.vstack([usual, self.wrong_labels(error), others])

    def reach(self, rows: Rows, labels: Codes, gradient: Floats, effects: Floats) -> Floats:
        """How far each row's label could move it, given the believed labels and their effects."""
        if self.has_sized_errors:  # the same error at every row, whatever the beliefs expect
            prediction = self.outputs.prediction[rows]
            typical = float(np.abs(labels - prediction).mean())
            extremes = self.label_type.extreme_labels(prediction, typical)
            effects = self.contributions(rows, extremes, gradient)
        reach: Floats = np.ptp(effects, axis=0)
        return reach

    def own_surprises(self, known: Tally) -> Codes:
        """The `surprises` as this measure reads them most quickly. Rows may share them."""
        if self.is_of_one_class:
            return np.array([[self.positive], [int(not self.positive)]])
        few = self.label_type.few_labels()
        return self.surprises(known) if few is None else few

    def numbers(self, rows: Rows) -> Ints:
        return np.arange(len(self.weight))[rows] if isinstance(rows, slice) else rows

    def sum(self, tallies: Iterable[Tally]) -> Floats:
        rows = picked(np.any([part.weight > 0 for part in self.parts], axis=0))
        return sum((self.totals(tally.among(rows)) for tally in tallies), np.zeros(self.n_totals))

    def expected_totals(self, beliefs: Beliefs, mass: Floats, rows: Rows = ALL) -> Floats:
        """By beliefs about just these rows, each of which counts for its mass."""
        return self.totals(Tally(rows, beliefs.labels, beliefs.probability * mass))

    def value(self, totals: Floats) -> float:
        with np.errstate(all="ignore"):
            return float(self.formula(totals))

    def gradient(self, totals: Floats) -> Floats:
        """By the complex step, which is exact to rounding (Squire and Trapp 1998)."""
        step = 1e-20 * max(float(np.abs(totals).max()), 1e-100)
        gradient, every = np.zeros(len(totals)), np.arange(len(totals))
        for some in np.array_split(every, 1 + len(every) // 256):
            moved = (some[:, None] == every) * (1j * step)
            with np.errstate(all="ignore"):
                gradient[some] = self.formula(totals + moved).imag / step
        return np.nan_to_num(gradient, posinf=0.0, neginf=0.0)

    def slope(self, totals: Floats, change: Floats) -> float:
        """`gradient . change`, by a single complex step."""
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(self.formula(totals + 1e-20j * change).imag * 1e20))

    def moments(self, beliefs: Beliefs, gradient: Floats) -> tuple[Floats, Floats]:
        """Mean and variance of each row's linearised contribution, under the beliefs."""
        if (rows := self._doubtful_rows(beliefs)) is ALL:
            return self._moments(ALL, beliefs, gradient)
        mean = self.contributions(ALL, beliefs.labels[:1], gradient).sum(0) * beliefs.total
        variance = np.zeros(len(mean))
        mean[rows], variance[rows] = self._moments(rows, beliefs.of(rows), gradient)
        return mean, variance

    def _doubtful_rows(self, beliefs: Beliefs) -> Rows:
        """On the other rows, one of the believed labels is as good as another."""
        return self.telling_rows

    def _moments(self, rows: Rows, beliefs: Beliefs, gradient: Floats) -> tuple[Floats, Floats]:
        values = self.contributions(rows, beliefs.labels, gradient)
        values = values - (mean := beliefs.expected(values))
        return mean, np.einsum("sn,sn,sn->n", beliefs.probability, values, values)


class Quotient(Measure):
    """The second total over the first. Neither falls as labels come in."""

    n_totals = 2

    def formula(self, totals: Array) -> Array:
        return ratio(totals[..., 1], totals[..., 0])

    def feasible(self, totals: Floats, known: Floats) -> Floats:
        return np.maximum(totals, known)

    def bounds(self, known: Floats, unknown: Floats) -> Ends:
        """Where each row adds from 0 to 1."""
        rest, (first, second, *_) = unknown @ self.weight, np.eye(self.n_totals)
        return self.value(known + rest * first), self.value(known + rest * (first + second))


class Mean(Quotient):
    """Totals: the weight of the rows that can be labeled, and their weighted sum of values."""

    is_share = True

    @abstractmethod
    def row_values(self, rows: Rows, labels: Codes) -> Array:
        """(candidates, rows), or (candidates, 1) if they go by labels that all rows share."""

    @property
    def worth(self) -> Floats:
        """The weight of each row's value."""
        return self.weight

    def totals(self, tally: Tally) -> Floats:
        return self.expected_totals(tally.spread, 1.0, tally.rows)

    def expected_totals(self, beliefs: Beliefs, mass: Floats | float, rows: Rows = ALL) -> Floats:
        """Both are summed alike, so that a share of all is exactly 1."""
        values = beliefs.expected(self.row_values(rows, beliefs.labels))
        weight, worth = mass * self.weight[rows], mass * self.worth[rows]
        return np.array([beliefs.total @ weight, values @ worth])

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        values: Floats = self.row_values(rows, labels) * (gradient[1] * self.worth[rows])
        values += gradient[0] * self.weight[rows]
        return values

    def _moments(self, rows: Rows, beliefs: Beliefs, gradient: Floats) -> tuple[Floats, Floats]:
        if not self.is_share:
            return super()._moments(rows, beliefs, gradient)
        base, gain = gradient[0] * self.weight[rows], gradient[1] * self.worth[rows]
        yes = beliefs.expected(self.row_values(rows, beliefs.labels))
        return yes_or_no_moments(base, gain, yes, np.maximum(beliefs.total - yes, 0))


class ByTerms(Measure):
    """One with few totals, so that each row's `z` can be written out."""

    @abstractmethod
    def terms(self, rows: Ints, labels: Codes) -> Iterable[Array]:
        """For each total, what each (candidates, rows) label adds at a weight of 1."""

    def totals(self, tally: Tally) -> Floats:
        mass, rows = tally.mass * self.weight[tally.rows], self.numbers(tally.rows)
        return np.array([(mass * term).sum() for term in self.terms(rows, tally.labels)])

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        terms = zip(gradient, self.terms(self.numbers(rows), labels), strict=True)
        weighted: Floats = sum(slope * term for slope, term in terms) * self.weight[rows]
        return weighted


def picked(rows: Bools) -> Rows:
    """Their numbers; or all rows, unless picking them saves time."""
    return np.flatnonzero(rows) if 0 < np.count_nonzero(rows) < 0.4 * len(rows) else ALL


def yes_or_no_moments(base: Floats, gain: Floats, yes: Floats, no: Floats) -> tuple[Floats, Floats]:
    """Of a contribution that is `base`, and greater by `gain` with the chance `yes`."""
    mean = (base + gain) * yes + base * no
    below = base - mean
    return mean, np.square(below) * no + np.square(below + gain) * yes


def ratio(numerator: Array, denominator: Array, otherwise: float = np.nan) -> Array:
    defined = denominator.real > 0
    return np.where(defined, numerator / np.where(defined, denominator, 1), otherwise)
