"""What measures of groups share: their members' labels, real or imagined."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np

from fewlabels.metrics.lists.imagined import N_IMAGINED, Imagination, Lattice, are_imagined
from fewlabels.metrics.measure import Binding, Measure
from fewlabels.questions.lists.groups import Groups, member_codes
from fewlabels.questions.lists.items import spread_out
from fewlabels.records import Codes, Floats, Ints, Members, Outputs
from fewlabels.values.odds import logit

# Only a starting point, which the labels then weigh.
USUAL_ACCURACY, SUREST = 0.8, 0.03
LEVEL, NOISE, SLOPE = 0.3, 0.35, 0.12  # of ratings, as shares of the scale
MOST_POINTS = 11  # a scale with no more is imagined to be rated in whole numbers


class GroupMeasure(Measure, Imagination):
    def __init__(self, name: str, binding: Binding) -> None:
        super().__init__(name, binding)
        self.groups = cast(Groups, binding.label_type)
        self.members = cast(Members, binding.outputs.members)
        self._first = binding.first_outputs or binding.outputs

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum(self.members.sizes) - self.members.sizes

    def expand(self, rows: Ints, labels: Codes) -> tuple[Ints, Ints, Floats]:
        """The members of these groups, which of them each is in, and (candidates, members) labels.

        A member that cannot be labeled has NaN.
        """
        owners, within = spread_out(self.members.sizes[rows])
        members = self._starts[rows][owners] + within
        labels = np.broadcast_to(labels, (len(labels), len(rows)))
        if are_imagined(labels):
            imagined = self._first.kept("imagined", lambda: _imagine(self.groups, self._first))
            codes = imagined[(-1 - labels).astype(int)[:, owners], members].astype(np.float64)
        else:
            codes = member_codes(labels.ravel())[0].reshape(len(labels), len(members))
        return members, owners, codes

    def by_group(self, rows: Ints, values: Floats) -> Floats:
        """Sums along the last axis, which has the members of these groups."""
        sizes = self.members.sizes[rows]
        if not len(rows):
            return values
        sums: Floats = np.add.reduceat(values, np.cumsum(sizes) - sizes, axis=-1, dtype=np.float64)
        return sums

    def imagination(self) -> Imagination:
        return self

    @abstractmethod
    def own_trait(self, rows: Ints, labels: Codes) -> Floats:
        """What this measure most goes by."""

    def traits(self, rows: Ints, labels: Codes) -> Floats:
        codes = self.expand(rows, labels)[2]
        if self.groups.scale:
            amounts = (codes - self.groups.scale[0]) / np.ptp(self.groups.scale)
        else:
            amounts = (codes == (self.positive or 0)).astype(np.float64)
        level = self.by_group(rows, np.nan_to_num(amounts)) / self.members.sizes[rows]
        return np.array([self.own_trait(rows, labels), level])

    def predictors(self, others: Sequence[Outputs]) -> list[Floats]:
        sizes, every = self.members.sizes, self.numbers(slice(None))
        found: list[Floats] = [np.log(sizes)]
        if (score := cast(Members, self._first.members).outputs.score) is not None:
            # By rank among all scores, since they may have any scale.
            score = np.searchsorted(np.sort(score), score) / len(score)
            found += [self.by_group(every, score) / sizes, np.maximum.reduceat(score, self._starts)]
        return found


def _imagine(groups: Groups, first: Outputs) -> Floats:
    """(candidates, members). Members of a group share a level, as real ones tend to."""
    members = cast(Members, first.members)
    outputs, sizes = members.outputs, members.sizes
    owners, within = spread_out(sizes)
    place = within if members.places is None else members.places
    level, slope = Lattice(0, 0, 0), Lattice(1, 0, 1)
    imagined = np.empty((N_IMAGINED, len(owners)), np.float32)
    if not groups.scale:
        confidence = outputs.confidence()
        chance = np.full(len(owners), np.nan) if confidence is None else confidence
        usual = USUAL_ACCURACY if outputs.kind == "model" else 0.5
        doubt = -logit(np.nan_to_num(chance, nan=usual), SUREST)
        fate = Lattice(2, np.arange(len(owners)), 2 + within, own=True)
        n_classes = len(groups.classes)
        for number, line in enumerate(imagined):
            luck = fate.uniform(number) * (1 + np.exp(-doubt - level.normal(number)))
            other = (outputs.prediction + 1 + (luck * (n_classes - 1)).astype(int)) % n_classes
            line[:] = np.where(luck < 1, other, outputs.prediction)
        return imagined
    low, high = groups.scale
    centre = np.clip(outputs.prediction, low, high)
    lateness = np.zeros(len(owners))
    if members.places is not None:
        lateness = np.log2(1 + place) - (np.bincount(owners, np.log2(1 + place)) / sizes)[owners]
    if outputs.kind != "model":
        centre = np.full(len(owners), low + (high - low) * (0.5 if members.places is None else 0.3))
    noise = Lattice(2, np.arange(sizes.max()), 2 + np.arange(sizes.max()))
    for number, line in enumerate(imagined):
        away = LEVEL * level.normal(number) + NOISE * noise.normal(number)[place]
        away -= SLOPE * (1 + slope.normal(number)) * lateness
        line[:] = np.clip(centre + (high - low) * away, low, high)
    has_points = not (low % 1 or high % 1) and high - low < MOST_POINTS
    return np.round(imagined) if has_points else imagined
