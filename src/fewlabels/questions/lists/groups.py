"""The label of a group: a label for each of its rows, which are here called its members.

A study keeps a group as one row, with a list wherever its members differ. They are in a random
order, which is also the order of the labels.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.questions.base import BadLabel, LabelType, Scanned
from fewlabels.questions.classes import Classes
from fewlabels.questions.scale import Scale
from fewlabels.records import (
    CANT_TELL,
    Bools,
    Cells,
    Code,
    Codes,
    Compound,
    Floats,
    Ints,
    is_cant_tell,
)
from fewlabels.values.columns import Column
from fewlabels.values.text import quoted

_MOST_EXTREMES = 10  # ways for all of a group's members to have one class


@dataclass(frozen=True)
class Groups(LabelType):
    scale: tuple[float, ...] = ()  # its ends, where a member's label is a rating and not a class
    ids: str = ""  # the column of the members' ids
    varying: tuple[str, ...] = ()  # the columns that have a value for each member

    name = "groups"
    study_kind = "a study of groups"
    control = "group"
    unit = "group"
    made_by = "group"
    worst_case = "all at their worst"
    how_to_type = "Label every row of a group: it counts only once it is whole"

    @classmethod
    def of(cls, member: LabelType, ids: str, varying: Sequence[str]) -> Groups:
        scale = member.limits if isinstance(member, Scale) else ()
        return cls(
            member.classes, scale=scale, ids=ids, varying=tuple(varying), synonyms=member.synonyms
        )

    @cached_property
    def member(self) -> LabelType:
        if self.scale:
            return Scale(low=self.scale[0], high=self.scale[1], synonyms=self.synonyms)
        return Classes(self.classes, self.removed, synonyms=self.synonyms)

    @property
    def of_pool_rows(self) -> LabelType:
        return self.member

    @property
    def member_columns(self) -> tuple[str, ...]:
        return self.varying

    @property
    def names_classes(self) -> bool:
        return self.member.has_classes

    def pool_id(self, row_id: str) -> str:
        return self.ids

    def by_pool_row(self, codes: Codes) -> Codes:
        return member_codes(codes)[0]

    def from_pool_rows(self, codes: Codes, ids: Column) -> Codes:
        return group_codes(codes, pc.list_value_length(ids).to_numpy())

    # One label

    def _code(self, label: Any) -> Code:
        if not isinstance(label, list | tuple):
            raise BadLabel(f"{quoted(label)} is not a list.", "Give a label for each row.")
        return group_code([self.member.code(one) for one in label])

    def code_on(self, label: Any, row: Cells) -> Code:
        if isinstance(label, list | tuple) and len(label) != len(row(self.ids)):
            raise BadLabel(
                f"the group has {len(row(self.ids)):,} rows, and there are {len(label):,} labels.",
                "Give a label for each row.",
            )
        return self.code(label)

    def _label(self, code: Code) -> Any:
        if not isinstance(code, Compound):  # but a class's own
            return self.classes[int(code)]
        return list(map(self.member.typed, code.content))

    def words(self, code: Code, row: Cells) -> str:
        return ", ".join(self._label(code))

    def with_class(self, name: Any) -> Self:
        member = self.member.with_class(name)
        return replace(self, classes=member.classes, removed=member.removed)

    def is_unsure(self, codes: Codes) -> Bools:
        return np.array([is_cant_tell(c) or None in c.content for c in codes.tolist()], bool)

    def completed(self, codes: Codes, candidates: Codes) -> Codes:
        def merged(code: Code, candidate: Code) -> Code:
            others = candidate.content
            pairs = zip(codes_in(code, len(others)), others, strict=True)
            return group_code([other if math.isnan(own) else own for own, other in pairs])

        return np.array([list(map(merged, codes.tolist(), line)) for line in candidates.tolist()])

    # Columns: a pool is read by the members' type, and its rows are then gathered

    def scan_predictions(self, column: Column, name: str, decimal: str | None) -> Scanned:
        return self.member.scan_predictions(column, name, decimal)

    def code_predictions(self, column: Column, name: str, decimal: str | None = None) -> Codes:
        members = self.member.code_predictions(pc.list_flatten(column), name, decimal)
        return group_codes(members, pc.list_value_length(column).to_numpy())

    def code_guesses(self, column: Column) -> Floats:
        return np.full(len(column), np.nan)

    def column_of(self, codes: Codes) -> pa.Array:
        members, sizes = member_codes(codes)
        return as_lists(self.member.column_of(members), sizes)

    # Labels beside predictions

    def _typed(self, members: Floats) -> Codes:
        return members.astype(np.intp) if self.member.has_classes else members

    def _by_member(self, codes: Codes, change: Callable[[Codes], Codes]) -> Codes:
        members, sizes = member_codes(codes)
        changed = change(self._typed(members))
        changed = np.broadcast_to(changed, (len(changed), len(members)))
        return np.array([group_codes(one, sizes) for one in changed])

    def wrong_labels(self, prediction: Codes, positive: int | None, error: float) -> Codes:
        wrong: Codes = self._by_member(
            prediction, lambda own: self.member.wrong_labels(own, positive, error)[None]
        )[0]
        return wrong

    def other_labels(self, prediction: Codes, error: float) -> list[Codes]:
        return [self._by_member(prediction, lambda own: self.member.other_labels(own, error)[0])]

    def extreme_labels(self, prediction: Codes, error: float) -> Codes:
        def extremes(own: Codes) -> Codes:
            alike = self.member.extreme_labels(own, error)[:_MOST_EXTREMES]
            wrong = self.member.wrong_labels(own, None, error)
            return np.vstack([np.broadcast_to(alike, (len(alike), len(own))), wrong])

        return np.vstack([prediction, self._by_member(prediction, extremes)])

    def surprising_error(self, labels: Codes, rows: Ints | slice, prediction: Codes) -> float:
        return self.scale[1] - self.scale[0] if self.scale else 0.0

    def indicators(self, prediction: Codes) -> Bools:
        members, sizes = member_codes(prediction)
        columns = self.member.indicators(self._typed(members))
        shares = np.add.reduceat(columns, np.cumsum(sizes) - sizes, dtype=float) / sizes[:, None]
        above: Bools = shares > np.median(shares, axis=0)
        return above

    def rows_by_class(self, labels: Codes) -> Ints:
        members = member_codes(labels)[0]
        return self.member.rows_by_class(members[~np.isnan(members)])

    def usual_metrics(self, has_positive: bool) -> tuple[str, ...]:
        """Of which a study may lack the ranks, the k or the predictions for some."""
        return ("ndcg", "mrr", "precision_at_k", *self.member.usual_metrics(has_positive))


def group_code(members: Sequence[float]) -> Code:
    """A group none of whose members can be labeled cannot be labeled either."""
    content = tuple(None if math.isnan(code) else float(code) + 0.0 for code in members)
    return CANT_TELL if content.count(None) == len(content) else Compound(content)


def group_codes(members: Codes, sizes: Ints) -> Codes:
    codes, ends = members.tolist(), np.cumsum(sizes).tolist()
    return np.array([group_code(codes[a:b]) for a, b in zip([0, *ends], ends, strict=False)])


def codes_in(code: Code, size: int) -> list[float]:
    content = [None] * size if is_cant_tell(code) else code.content
    return [CANT_TELL if one is None else one for one in content]


def member_codes(codes: Codes) -> tuple[Floats, Ints]:
    """Those of all these groups end to end, and how many each has."""
    contents = [code.content for code in codes.tolist()]
    sizes = np.array(list(map(len, contents)), np.intp)
    return np.array(list(chain.from_iterable(contents)), np.float64), sizes


def as_lists(members: pa.Array, sizes: Ints) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(np.append(0, np.cumsum(sizes)), pa.int32()), members)
