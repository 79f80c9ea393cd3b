"""A measure of a ranking. Its totals are weights at each distinct score."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.averages import doubt_of_classes
from fewlabels.metrics.confusion import rare_tail
from fewlabels.metrics.measure import Array, Binding, Measure, Rows
from fewlabels.metrics.scores.doubts import require_clear_score
from fewlabels.records import Bools, Codes, Floats, Ints, Tally

MOST_SCORES = 20_000_000  # classes times rows, in an average over classes
MOST_EXACT = 2_000_000  # of those; with more, neighbouring scores count as tied
TIED_SHARE = 4e-6  # of a rank, for each class up to 1,000: about a million places in all


def stands_for(binding: Binding) -> Floats:
    return np.ones(len(binding.weight)) if binding.d is None else binding.d


def complete_score(name: str, binding: Binding, code: int) -> Floats:
    """The score for a class, which every row of the frame must have."""
    require_clear_score(name, binding, only_order=True)
    outputs, classes = binding.outputs, binding.label_type.classes
    score = outputs.class_score(code, len(classes)) if len(classes) > 1 else None
    if score is None:
        raise FewlabelsError(
            f'{name} needs a score for class "{classes[code]}", which "{outputs.name}" lacks. Give '
            "it one with score= (--score), or with columns named proba_<class>."
        )
    missing = np.isnan(score)
    if n_missing := np.count_nonzero(missing * binding.weight * stands_for(binding)):
        raise FewlabelsError(
            f'{name} ranks every row by its score, and "{outputs.name}" has none for '
            f"{n_missing:,} of them. Fill those in, or leave the rows out of the pool."
        )
    return np.where(missing, -np.inf, score)


def _levels(score: Floats, mass: Floats, tied: float) -> Ints:
    """Each row's place among the distinct scores, from the highest down.

    Scores whose ranks differ by less than the share `tied` may have one place.
    """
    index = np.unique(-score, return_inverse=True)[1]
    if not tied:
        return index
    at_score = np.bincount(index, mass)
    # By the middle of each score's rows, so that many with one score tie with no others.
    depth = (np.cumsum(at_score) - at_score / 2) / mass[mass > 0].min(initial=np.inf)
    band = np.floor(np.log1p(tied * depth) / tied)
    return np.cumsum(np.diff(band, prepend=band[0]) > 0)[index]


class Ranked(Measure):
    """The mean, over some classes, of a figure for each one against the rest.

    Totals: the weight of the class's rows at each of its distinct scores, from the highest down;
    then that of all rows which can be labeled. Estimated weights may be negative: one by one they
    mean little, and only their running sums are close to the truth.
    """

    undefined = "the labeled rows are all in the class, or all outside it"

    def __init__(self, name: str, binding: Binding, codes: Sequence[int]) -> None:
        super().__init__(name, binding)
        if len(codes) > 1 and len(codes) * len(self.weight) > MOST_SCORES:
            raise FewlabelsError(
                f"An average of {name} takes at most {MOST_SCORES:,} scores (classes times rows). "
                "Name a class with pos_label= (--pos-label), or lower frame_size (--frame-size)."
            )
        self.codes, self.averages_classes = codes, len(codes) > 1
        self.slot = np.full(self.n_classes, -1)  # of each class among `codes`
        self.slot[codes] = np.arange(len(codes))
        self.place = np.empty((len(codes), len(self.weight)), np.int32)  # in each half of totals
        ends, mass = [0], self.weight * stands_for(binding)
        is_large = self.averages_classes and self.place.size > MOST_EXACT
        tied = is_large * TIED_SHARE * min(len(codes), 1000)
        for slot, code in enumerate(codes):
            index = _levels(complete_score(name, binding, code), mass, tied)
            self.place[slot] = ends[-1] + index
            ends.append(ends[-1] + int(index.max()) + 1)
        self.spans = [slice(*pair) for pair in pairwise(ends)]
        self.n_scores, self.n_totals = ends[-1], 2 * ends[-1]

    @abstractmethod
    def of_class(self, inside: Floats, every: Floats, span: slice) -> tuple[float, Floats, Floats]:
        """The figure, and its slopes in the class's weights and in those of all rows."""

    def is_defined(self, inside: Floats, every: Floats) -> bool:
        return bool(inside.sum() > 0)

    def _places(self, rows: Rows, labels: Codes) -> tuple[Ints, Bools]:
        """Where each label adds to the first half of the totals, and whether it does."""
        slots = self.slot[labels.astype(np.intp)]
        return self.place[np.maximum(slots, 0), self.numbers(rows)], slots >= 0

    def totals(self, tally: Tally) -> Floats:
        mass = tally.mass * self.weight[tally.rows]
        places, counts = self._places(tally.rows, tally.labels)
        inside = np.bincount(places.ravel(), (mass * counts).ravel(), self.n_scores)
        of_row, every = mass.sum(0), np.zeros(self.n_scores)
        for place in self.place:
            np.add.at(every, place[tally.rows], of_row)
        return np.concatenate([inside, every], dtype=np.float64)

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        (inside, every), (places, counts) = np.split(gradient, 2), self._places(rows, labels)
        values = inside[places] * counts + sum(every[place[rows]] for place in self.place)
        weighted: Floats = values * self.weight[rows]
        return weighted

    def _figures(self, totals: Floats) -> Iterator[tuple[slice, tuple[float, Floats, Floats]]]:
        inside, every = np.split(totals, 2)
        for span in self.spans:
            if self.is_defined(inside[span], every[span]):
                yield span, self.of_class(inside[span], every[span], span)

    def formula(self, totals: Array) -> Array:
        if totals.ndim > 1:
            return np.apply_along_axis(self.formula, -1, totals)
        values = [value for _, (value, *_) in self._figures(totals)]
        return np.array(np.mean(values) if values else np.nan)

    def gradient(self, totals: Floats) -> Floats:
        gradient, n_defined = np.zeros((2, self.n_scores)), 0
        for span, (_, *slopes) in self._figures(totals):
            gradient[:, span] = slopes
            n_defined += 1
        return gradient.ravel() / max(n_defined, 1)

    def joint_move(self, own: Floats, other: Floats) -> Floats:
        """Another model's totals are at other scores."""
        return own

    def feasible(self, totals: Floats, known: Floats) -> Floats:
        """A side of a class with less weight than is known of it has just the known rows."""
        (inside, every), (known_inside, known_every) = np.split(totals, 2), np.split(known, 2)
        sides = np.stack([inside, every - inside])
        known_sides = np.stack([known_inside, known_every - known_inside])
        for span in self.spans:
            least = known_sides[:, span].sum(1)
            is_short = sides[:, span].sum(1) < least
            # Beliefs alone must not bring a class into the average.
            is_short[0] |= self.averages_classes and not least[0] > 0
            sides[is_short, span] = known_sides[is_short, span]
        return np.concatenate([sides[0], sides.sum(0)])

    def averaged(self, totals: Floats) -> Bools:
        inside, every = np.split(totals, 2)
        is_defined = [self.is_defined(inside[span], every[span]) for span in self.spans]
        return np.isin(np.arange(self.n_classes), np.array(self.codes)[is_defined])

    def rare_tail(self, d: Floats) -> Bools | None:
        return rare_tail(self, d)

    def ratio_bias(self, totals: Floats, known: Floats, unbiased: Floats) -> tuple[float, float]:
        if not self.averages_classes:
            return 0.0, 0.0
        spans, figures = zip(*self._figures(totals), strict=True)
        seen, whole = (np.array([part[span].sum() for span in spans]) for part in (known, totals))
        down, up = doubt_of_classes(self, np.array([one[0] for one in figures]), seen, whole)
        # A class with no label yet may have any figure.
        lacking, value = 1 - len(spans) / len(self.label_type.offered), self.value(totals)
        return down + lacking * value, up + lacking * (1 - value)


def from_here_down(values: Floats) -> Floats:
    return np.cumsum(values[::-1])[::-1]
