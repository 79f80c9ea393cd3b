"""Plain data that every layer shares.

A study numbers its rows from 0, and arrays here have one entry for each of those rows unless
they say otherwise. A label is coded in the way of its label type: see `Code`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Codes = NDArray[Any]  # coded labels: integers, floats, or objects if any is a `Compound`
Label = str | int | float | bool
Cells = Callable[[str], Any]  # a row's value in a column
T = TypeVar("T")
Cache = dict[Any, Any]
State = Mapping[str, NDArray[Any]]  # a method's own arrays
ScoreKind = Literal["probability", "confidence", "margin"]

CANT_TELL = math.nan  # the code of that answer
ALL = slice(None)  # of the rows
CERTAIN = -1  # the stratum of a row that stands for itself alone
OUTSIDE = -2  # the stratum of a row that is not in the frame


@dataclass(frozen=True, order=True, slots=True)
class Compound:
    """A label that is more than one number. Only its label type knows what the content means."""

    content: Any  # immutable, and equal where the labels are


Code = Any  # a coded label: a number, `CANT_TELL` or a `Compound`


def is_cant_tell(codes: Code | Codes) -> Any:
    if isinstance(codes, np.ndarray) and codes.dtype == object:  # comparing compounds is slow
        found = [type(code) is not Compound and code != code for code in codes.flat]
        return np.array(found, bool).reshape(codes.shape)
    return codes != codes  # as NaN alone is


def cached(cache: Cache, name: Hashable, version: Any, make: Callable[[], T]) -> T:
    """`make()`, made again only when the version has changed."""
    entry = cache.get(name)
    if entry is None or entry[0] != version:
        entry = cache[name] = (version, make())
    value: T = entry[1]
    return value


def of_rows(array: NDArray[Any], rows: Ints | slice) -> NDArray[Any]:
    """`array[:, rows]`, with each line still contiguous, which sums over lines need to be quick."""
    return array[:, rows] if isinstance(rows, slice) else array.take(rows, 1)


def codes_by_row(n_rows: int, *labels: Labels) -> Codes:
    """`CANT_TELL` where a row has none. The last of the `labels` to have a row counts."""
    codes = np.full(n_rows, CANT_TELL, np.result_type(float, *(some.values for some in labels)))
    for some in labels:
        codes[some.rows] = some.values
    return codes


@dataclass(frozen=True)
class ModelColumns:
    """Where one model's outputs are. The model goes by the name of its prediction column."""

    prediction: str
    score: str | None = None
    score_kind: ScoreKind | None = None
    score_class: int | None = None  # the class that a high probability or margin stands for
    score_scale: float = 1.0  # 100 for percentages
    threshold: float | None = None  # set when the predictions were made from the scores
    proba: tuple[str | None, ...] = ()  # one column for each class, in the classes' order
    rank: str | None = None  # within its group. A model that only ranks has it as `prediction` too.
    is_judge: bool = False  # its column is null where it gave no verdict
    counts: tuple[int, ...] = ()  # of the pool's rows by predicted class, for a later model


class Role(NamedTuple):
    name: str
    takes_several: bool
    holds: Literal["amounts", "names"] | None = None  # which is checked on every row that comes in
    is_input: bool = True  # it may be a feature, or be shown
    is_output: bool = False  # a model wrote it, so labelers do not see it, and a pool may lack it


@dataclass(frozen=True, kw_only=True)
class NamedColumns:
    """The roles that a column gets by an argument of the same name, each with its `Role`'s traits.

    A field here is found in the pool, checked, stored, passed on and listed with no other code.
    """

    pair: tuple[str, ...] = ()  # the two answers that a label chooses between
    # Who made the row, or each of its two answers.
    system: tuple[str, ...] = field(default=(), metadata={"holds": "names"})
    item: str | None = None  # the input that several systems have answered
    weight: str | None = field(default=None, metadata={"holds": "amounts", "is_input": False})
    hint: str | None = field(default=None, metadata={"is_input": False, "is_output": True})
    cost: str | None = field(default=None, metadata={"holds": "amounts"})  # of labeling the row

    def by_role(self) -> dict[str, Any]:
        return {role.name: getattr(self, role.name) for role in ROLES}

    def role_columns(self) -> list[tuple[Role, str]]:
        given = ((role, getattr(self, role.name)) for role in ROLES)
        return [
            (role, name)
            for role, value in given
            for name in (value if role.takes_several else [value])
            if name is not None
        ]

    def columns_with(self, **traits: Any) -> list[str]:
        """Those that have a role with these traits."""
        found = self.role_columns()
        return [name for role, name in found if traits.items() <= role._asdict().items()]


ROLES = tuple(Role(one.name, one.default == (), **one.metadata) for one in fields(NamedColumns))


@dataclass(frozen=True)
class Roles(NamedColumns):
    """What each column of the pool is for."""

    id: str
    models: tuple[ModelColumns, ...]  # the first is the main one; there may be none
    features: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    output: tuple[str, ...] = ()  # an item's rows that are alike in these share one label

    @property
    def kept_as_given(self) -> set[str]:
        """The columns in which nothing is taken for a credential."""
        return {self.id, *self.columns_with(is_output=True), *(m.prediction for m in self.models)}

    @property
    def outputs(self) -> list[str]:
        """The columns with all that models and judges have said."""
        first = (name for m in self.models for name in (m.prediction, m.rank, m.score))
        proba = (name for model in self.models for name in model.proba)
        return list(filter(None, [*first, *self.columns_with(is_output=True), *proba]))


@dataclass(frozen=True)
class Outputs:
    """One model's outputs. Where a row has no verdict, its prediction is only a first guess."""

    name: str
    prediction: Codes
    score: Floats | None = None  # NaN where missing; finite, and in [0, 1] unless a margin
    score_kind: ScoreKind | None = None
    score_class: int | None = None
    proba: Floats | None = None  # (classes, rows)
    kind: Literal["model", "judge", "none"] = "model"  # "none" stands in where a study has no model
    has_verdict: Bools | None = None  # None when every row has one
    # The most pool rows that can have each prediction. None if the frame was drawn by them.
    most_predicted: Floats | None = None
    item_scores: Floats | None = None  # where predictions are lists: one for each item of each
    lengths: Floats | None = None  # of the texts, where items are places in them
    members: Members | None = None  # where each row is a group
    cache: Cache = field(default_factory=dict, init=False, compare=False, repr=False)

    def kept(self, name: Hashable, make: Callable[[], T], version: Any = None) -> T:
        """What is derived from these outputs, and which the next cell of a table needs again."""
        return cached(self.cache, name, version, make)

    def given(self) -> Codes:
        """The predictions, with `CANT_TELL` where there is no verdict."""
        if self.has_verdict is None:
            return self.prediction
        return np.where(self.has_verdict, self.prediction, CANT_TELL)

    def confidence(self) -> Floats | None:
        """The chance that each prediction is right, with the scores taken at face value."""
        if self.score is None:
            if self.proba is None:
                return None
            return self.proba[self.prediction, np.arange(len(self.prediction))]
        chance: Floats = self.score
        if self.score_kind == "margin":
            chance = (1 + np.tanh(chance)) / 2  # expit(2 s)
        if self.score_kind == "confidence" or self.score_class is None:
            return chance
        return np.where(self.prediction == self.score_class, chance, 1 - chance)

    def class_score(self, code: int, n_classes: int) -> Floats | None:
        """A score that is high for this class."""
        score = self.score
        if score is not None and self.score_class == code:
            return score
        if score is None or n_classes > 2:
            return None if self.proba is None else self.proba[code]
        opposite = -score if self.score_kind == "margin" else 1 - score.astype(np.float64)
        if self.score_class is None:  # it speaks for whichever class was predicted
            return np.where(self.prediction == code, score, opposite)
        return opposite


@dataclass(frozen=True)
class Verdicts:
    """What the judges that a study has run have said, and of which rows they were asked."""

    judges: tuple[Outputs, ...]
    chance: Floats  # of each row's being asked about
    asked: Bools

    @property
    def weight(self) -> Floats:
        """The frame rows that each row stands for, if it was asked about."""
        weight: Floats = self.asked / self.chance.clip(1e-12)
        return weight


@dataclass(frozen=True)
class Members:
    """The pool's rows that make up a study's groups, end to end."""

    sizes: Ints  # of each group
    outputs: Outputs  # for each member
    places: Ints | None  # of each in its group's ranking, from 0


@dataclass(frozen=True)
class Systems:
    """Who made each row of a study that compares systems."""

    names: tuple[str, ...]
    sides: Ints  # (1, rows), or in battles (2, rows): an index into `names`, or -1
    item: Ints  # the first row of the same item
    original: Ints  # the first row of the same item that has the same output

    @cached_property
    def is_repeat(self) -> Bools:
        repeats: Bools = self.original != np.arange(len(self.original))
        return repeats


class Items(NamedTuple):
    """The tags or spans of some rows, one entry for each."""

    rows: Ints
    keys: Ints  # an item's place and class, as one number


@dataclass(frozen=True)
class Features:
    """The feature columns as numbers: finite, centred, and on a scale of about 1."""

    values: NDArray[np.float32]  # (rows, features)
    names: tuple[str, ...]
    missing_share: NDArray[np.float32]  # of each row's feature columns


@dataclass(frozen=True)
class Frame:
    """The weighted rows that stand for the pool: a uniform sample within each stratum."""

    stratum: Ints  # an index into `sizes`, or CERTAIN, or OUTSIDE
    sizes: Ints  # pool rows in each stratum, less those that are CERTAIN
    d: Floats  # pool rows that each row stands for; 0 outside the frame
    sample: int = 0  # frames with different numbers here were sampled independently
    part: Ints | None = None  # if the pool grew: 0 for its first rows, and 1 on for each addition

    @classmethod
    def from_strata(cls, stratum: Ints, sizes: Ints, sample: int = 0) -> Frame:
        sampled = stratum >= 0
        counts = np.bincount(stratum[sampled], minlength=len(sizes))
        d = (stratum == CERTAIN).astype(np.float64)
        d[sampled] = (sizes / np.maximum(counts, 1))[stratum[sampled]]
        return cls(stratum, sizes, d, sample)

    @cached_property
    def is_whole_pool(self) -> bool:
        return bool(self.d.max() <= 1)

    @cached_property
    def n_parts(self) -> int:
        return 1 if self.part is None else int(self.part.max()) + 1


@dataclass(frozen=True)
class Labels:
    """The rows that have an answer, in the order in which they got it."""

    rows: Ints
    values: Codes
    is_seed: Bools

    def usable(self) -> Labels:
        """Without the "can't tell" answers."""
        return self.where(~is_cant_tell(self.values))

    def where(self, keep: Bools) -> Labels:
        return Labels(self.rows[keep], self.values[keep], self.is_seed[keep])


@dataclass(frozen=True)
class Beliefs:
    """A few candidate labels for each row, with their probabilities.

    With no candidates at all, the estimate is a plain weighted mean of the answers.
    """

    labels: Codes  # (candidates, rows), or (candidates, 1) when all rows share them
    probability: Floats  # (candidates, rows)
    _cache: Cache = field(default_factory=dict, init=False, compare=False, repr=False)

    @classmethod
    def none(cls, n_rows: int) -> Beliefs:
        return cls(np.zeros((0, 1), np.int16), np.zeros((0, n_rows), np.float32))

    @classmethod
    def joined(cls, pieces: Sequence[tuple[Ints | slice, Beliefs]], n_rows: int) -> Beliefs:
        """From some about a few rows each. Later ones replace earlier ones; other rows get none."""
        if not (pieces := [piece for piece in pieces if piece[1].probability.size]):
            return cls.none(n_rows)
        given = [one.labels for _, one in pieces]
        labels = max(given, key=len)[:, :1]
        if not (is_shared := all(np.array_equal(own, labels[: len(own)]) for own in given)):
            labels = labels.repeat(n_rows, 1).astype(np.result_type(*{x.dtype for x in given}))
        probability = np.zeros((len(labels), n_rows), np.float32)
        for rows, one in pieces:
            size = len(one.labels)
            probability[:size, rows], probability[size:, rows] = one.probability, 0
            if not is_shared:
                labels[:, rows] = one.labels[np.arange(len(labels)) % size]
        return cls(labels, probability)

    @cached_property
    def total(self) -> Floats:
        """Of each row's probabilities: 1 but for rounding, or 0 for a row added since."""
        total: Floats = self.probability.sum(0, dtype=np.float64)
        return total

    def expected(self, values: NDArray[Any]) -> Floats:
        """For each row, from a value for each of the `labels`."""
        if values.shape == (len(self.labels), 1):
            return np.asarray(values[:, 0] @ self.probability)
        values = np.broadcast_to(values, self.probability.shape)
        expected: Floats = np.einsum("sn,sn->n", self.probability, values)
        return expected

    def for_and_against(self, code: int | None) -> Floats:
        """(2, rows): the chance of this class, and of any other. A table's cells share it."""
        if self.labels.shape == (2, 1) and self.labels[0, 0] == code != self.labels[1, 0]:
            return self.probability

        def both() -> Floats:
            is_yes = self.labels == code
            return np.array([self.expected(is_yes), self.expected(~is_yes)], np.float64)

        return cached(self._cache, "class", code, both)

    def labels_of(self, rows: Ints | slice) -> Codes:
        return self.labels if self.labels.shape[1] == 1 else of_rows(self.labels, rows)

    def of(self, rows: Ints | slice) -> Beliefs:
        if rows is ALL:
            return self
        return Beliefs(self.labels_of(rows), of_rows(self.probability, rows))


@dataclass(frozen=True)
class Phase:
    """A judge's rows as a sample of the frame. See `inference/judged_rows.py`."""

    chance: Floats  # of each row's being in it; 1 for a row that stands for itself
    factor: Floats  # the frame rows that each row stands for: about 1 / chance, or 0
    stratum: Ints
    before: Beliefs  # those that have seen no verdict
    share: float = 0.0  # how far a round rests on this sample, and not on the whole frame

    @cached_property
    def weight(self) -> Floats:
        return 1 + self.share * (self.factor - 1)


@dataclass(frozen=True)
class Fit:
    """What a method made of the labels so far."""

    beliefs: Beliefs
    weights: Floats  # a row's probability is proportional to this, up to 1; above 0 in the frame
    emphasis: float = 1.0  # how much a label of its rounds counts. Must ignore the labels' values.
    state: State = field(default_factory=dict)
    order: Floats | None = None  # rows close in this are spread apart in a draw
    phase: Phase | None = None  # set where the beliefs have seen a judge's verdicts
    rows: Ints | None = None  # those that its arrays are of, if it was cut to some parts


@dataclass(frozen=True)
class Round:
    """Rows drawn together. The arrays follow the queue's order."""

    frame: int
    fit: int
    answered_before: Ints  # rows with an answer at the draw: the frame's other rows are U_t
    scale: float  # any row of U_t had the probability min(1, scale * its weight in the fit)
    rows: Ints
    probability: Floats
    reached: int  # how far the queue has been handed out
    shown: Bools  # handed out by this round, and not drawn again by a later one
    at_random: Bools | np.bool_ = np.False_  # left blank by chance, as the user says
    correction: int | None = None  # better beliefs than its fit's, learned from its own answers
    kept: float = 1.0  # the share of its queue that was not cut off. It multiplies all chances.


@dataclass(frozen=True)
class History:
    """All that an estimate is made from, beside the model's outputs."""

    frames: tuple[Frame, ...]
    rounds: tuple[Round, ...]
    labels: Labels
    withdrawn: Labels  # rows whose answer was undone, with what it had been
    fit: Callable[[int], Fit]  # loads a fit by its number
    latest_fit: int | None
    is_open_ended: bool = False  # its last round grows by single answers, as reviews do
    correction: Callable[[int], Beliefs] | None = None  # loads one by its number

    def latest_state(self) -> State:
        """Empty before the method's first fit."""
        return {} if self.latest_fit is None else self.fit(self.latest_fit).state

    def own_fit(self, number: int) -> Fit:
        """As stored, where `fit` can give that: its arrays may be of fewer rows."""
        fit: Fit = getattr(self.fit, "own", self.fit)(number)
        return fit

    def beliefs(self, round_: Round) -> Beliefs:
        """Those that a round's estimate subtracts. No row's rests on that row's answer."""
        if round_.correction is None or self.correction is None:
            return self.fit(round_.fit).beliefs
        return self.correction(round_.correction)


@dataclass(frozen=True)
class Tally:
    """Rows, each spread over some labels with a mass: the thing that totals are summed over."""

    rows: Ints | slice
    labels: Codes  # (candidates, rows) or (candidates, 1)
    mass: Floats  # (candidates, rows)

    @classmethod
    def of(cls, rows: Ints, labels: Codes, mass: Floats | float = 1.0) -> Tally:
        """One known label for each row. Rows marked "can't tell" add nothing to any total."""
        keep = ~is_cant_tell(labels)
        return cls(rows[keep], labels[None, keep], np.broadcast_to(mass, keep.shape)[None, keep])

    @cached_property
    def spread(self) -> Beliefs:
        """As if the masses were probabilities."""
        return Beliefs(self.labels, self.mass)

    def among(self, rows: Ints | slice) -> Tally:
        """One that is of every row, cut to these. Any other stays as it is."""
        if self.rows is not ALL or rows is ALL:
            return self
        cut = self.spread.of(rows)
        return Tally(rows, cut.labels, cut.probability)
