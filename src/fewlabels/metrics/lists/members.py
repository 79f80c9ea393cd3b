"""What measures of groups share: their members' labels, real or imagined."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np

from fewlabels.metrics.measure import Binding, Measure
from fewlabels.questions.lists.groups import Groups, member_codes
from fewlabels.questions.lists.imagined import Imagination, are_imagined
from fewlabels.questions.lists.items import spread_out
from fewlabels.records import Codes, Floats, Ints, Members, Outputs


class GroupMeasure(Measure, Imagination):
    def __init__(self, name: str, binding: Binding) -> None:
        super().__init__(name, binding)
        self.groups = cast(Groups, binding.label_type)
        self.members = cast(Members, binding.outputs.members)
        self._first = binding.first_outputs or binding.outputs
        self._firsts = cast(Members, self._first.members)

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
            imagined = self._first.kept("imagined", lambda: self.groups.imagine(self._firsts))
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
        amounts = self.groups.levels(self.expand(rows, labels)[2], self.positive)
        level = self.by_group(rows, np.nan_to_num(amounts)) / self.members.sizes[rows]
        return np.array([self.own_trait(rows, labels), level])

    def predictors(self, others: Sequence[Outputs]) -> list[Floats]:
        sizes, every = self.members.sizes, self.numbers(slice(None))
        found: list[Floats] = [np.log(sizes)]
        if (score := self._firsts.outputs.score) is not None:
            # By rank among all scores, since they may have any scale.
            score = np.searchsorted(np.sort(score), score) / len(score)
            found += [self.by_group(every, score) / sizes, np.maximum.reduceat(score, self._starts)]
        return found
