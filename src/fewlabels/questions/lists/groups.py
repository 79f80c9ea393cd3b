"""The label of a group: a label for each of its rows, which are here called its members.

A study keeps a group as one row, with a list wherever its members differ. They are in a random
order, which is also the order of the labels.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.questions.base import BadLabel, LabelType
from fewlabels.questions.classes import Classes
from fewlabels.questions.lists.imagined import N_IMAGINED, Lattice
from fewlabels.questions.lists.items import spread_out
from fewlabels.questions.scale import Scale
from fewlabels.questions.uses import NEED_ONE_NUMBER, NEED_SINGLE_ROWS
from fewlabels.records import (
    CANT_TELL,
    Bools,
    Cells,
    Code,
    Codes,
    Compound,
    Floats,
    Ints,
    Members,
    ModelColumns,
    Outputs,
    is_cant_tell,
)
from fewlabels.values.columns import Column, ColumnOf, refuse_first, to_numbers
from fewlabels.values.odds import logit
from fewlabels.values.text import quoted

_MOST_EXTREMES = 10  # ways for all of a group's members to have one class
# Of imagined labels: only a starting point, which the real ones then weigh.
_USUAL_ACCURACY, _SUREST = 0.8, 0.03
_LEVEL, _NOISE, _SLOPE = 0.3, 0.35, 0.12  # of ratings, as shares of the scale
_MOST_POINTS = 11  # a scale with no more is imagined to be rated in whole numbers


@dataclass(frozen=True)
class Groups(LabelType):
    scale: tuple[float, ...] = ()  # its ends, where a member's label is a rating and not a class
    ids: str = ""  # the column of the members' ids
    varying: tuple[str, ...] = ()  # the columns that have a value for each member

    name = "groups"
    study_kind = "a study of groups"
    control = "group"
    unfit = NEED_ONE_NUMBER | NEED_SINGLE_ROWS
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

    def pool_id(self, row_id: str) -> str:
        return self.ids

    def places(self, ids: Column) -> list[Sequence[int | None]]:
        return list(map(range, pc.list_value_length(ids).to_pylist()))

    def of_member(self, code: Code, place: int | None) -> Code:
        own = None if is_cant_tell(code) else code.content[place]
        return CANT_TELL if own is None else own

    def from_members(self, codes: Codes, sizes: Sequence[int]) -> Codes:
        return group_codes(codes, np.array(sizes))

    def with_column(self, name: str, values: Column, sizes: Sequence[int]) -> tuple[Self, Column]:
        return replace(self, varying=(*self.varying, name)), as_lists(values, np.array(sizes))

    def with_members(self, own: Outputs, model: ModelColumns, column: ColumnOf) -> Outputs:
        """A model that only ranks is taken to predict a label that suits any ranking."""

        def numbers(name: str) -> Floats:
            return to_numbers(pc.list_flatten(column(name)))

        sizes = pc.list_value_length(column(self.ids)).to_numpy()
        codes, places = own.prediction, None
        if model.rank is not None:
            places = places_by_rank(numbers(model.rank), spread_out(sizes)[0], model.rank)
        if model.rank == model.prediction:
            codes = np.full(len(codes), self.scale[1] if self.scale else 0)
            own = replace(own, score=numbers(model.score) if model.score else None)
        return Outputs(
            model.prediction,
            group_codes(codes, sizes),
            kind="model" if model.prediction else "none",
            members=Members(sizes, own, places),
        )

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

    def code_predictions(self, column: Column, name: str, decimal: str | None = None) -> Codes:
        members = self.member.code_predictions(pc.list_flatten(column), name, decimal)
        return group_codes(members, pc.list_value_length(column).to_numpy())

    def code_guesses(self, column: Column) -> Codes:
        members = self.member.code_guesses(pc.list_flatten(column))
        codes = group_codes(members, pc.list_value_length(column).to_numpy())
        return np.where(self.is_unsure(codes), CANT_TELL, codes)

    def column_of(self, codes: Codes) -> pa.Array:
        members, sizes = member_codes(codes)
        return as_lists(self.member.column_of(members), sizes)

    # Labels beside predictions

    def _typed(self, members: Floats) -> Codes:
        return members if self.scale else members.astype(np.intp)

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

    def labels_by_rank(self, models: Sequence[Outputs]) -> list[Codes]:
        """All that it puts higher than the others do is relevant, or only the first of those."""
        rankers = [m.members for m in models if m.members and m.members.places is not None]
        if len(rankers) < 2 or not self.scale:
            return []
        sizes, places = rankers[0].sizes, np.array([one.places for one in rankers])
        is_higher = places < places.mean(0)
        first = np.minimum.reduceat(
            np.where(is_higher, places, sizes.max()), np.cumsum(sizes) - sizes, axis=1
        )
        relevant = [*is_higher, *(places == np.repeat(first, sizes, axis=1))]
        return [group_codes(np.take(self.scale, one), sizes) for one in relevant]

    def surprising_error(self, labels: Codes, rows: Ints | slice, prediction: Codes) -> float:
        return self.scale[1] - self.scale[0] if self.scale else 0.0

    def indicators(self, prediction: Codes) -> Bools:
        members, sizes = member_codes(prediction)
        columns = self.member.indicators(self._typed(members))
        shares = np.add.reduceat(columns, np.cumsum(sizes) - sizes, dtype=float) / sizes[:, None]
        above: Bools = shares > np.median(shares, axis=0)
        return above

    def rows_by_class(self, labels: Codes, weight: Floats | None = None) -> NDArray[Any]:
        members, sizes = member_codes(labels)
        known = ~np.isnan(members)
        weight = None if weight is None else np.repeat(weight, sizes)[known]
        return self.member.rows_by_class(members[known], weight)

    def usual_metrics(self, has_positive: bool) -> tuple[str, ...]:
        """Of which a study may lack the ranks, the k or the predictions for some."""
        return ("ndcg", "mrr", "precision_at_k", *self.member.usual_metrics(has_positive))

    # Members' labels, for beliefs

    def levels(self, members: Floats, positive: int | None) -> Floats:
        """From 0 to 1: how high each is on the scale, or whether it is of the class."""
        if self.scale:
            return np.asarray((members - self.scale[0]) / np.ptp(self.scale))
        return np.asarray(members == (positive or 0), np.float64)

    def distances(self, members: Floats, prediction: Codes) -> Floats:
        """From 0 to 1."""
        away = np.abs(members - prediction)
        return np.asarray(away / np.ptp(self.scale) if self.scale else np.sign(away))

    def imagine(self, members: Members) -> Floats:
        """(candidates, members). Members of a group share a level, as real ones tend to."""
        imagine = self._imagine_ratings if self.scale else self._imagine_classes
        return np.array([line.astype(np.float32) for line in imagine(members)])

    def _imagine_classes(self, members: Members) -> Iterator[Codes]:
        outputs, within, n_classes = (
            members.outputs,
            spread_out(members.sizes)[1],
            len(self.classes),
        )
        confidence = outputs.confidence()
        chance = np.full(len(within), np.nan) if confidence is None else confidence
        usual = _USUAL_ACCURACY if outputs.kind == "model" else 0.5
        doubt = -logit(np.nan_to_num(chance, nan=usual), _SUREST)
        level, fate = Lattice(0, 0, 0), Lattice(2, np.arange(len(within)), 2 + within, own=True)
        for number in range(N_IMAGINED):
            luck = fate.uniform(number) * (1 + np.exp(-doubt - level.normal(number)))
            other = (outputs.prediction + 1 + (luck * (n_classes - 1)).astype(int)) % n_classes
            yield np.where(luck < 1, other, outputs.prediction)

    def _imagine_ratings(self, members: Members) -> Iterator[Codes]:
        (low, high), sizes = self.scale, members.sizes
        owners, place = spread_out(sizes)
        centre, lateness = np.clip(members.outputs.prediction, low, high), np.zeros(len(owners))
        if members.places is not None:
            lateness = np.log2(1 + (place := members.places))
            lateness -= (np.bincount(owners, lateness) / sizes)[owners]
        if members.outputs.kind != "model":
            share = 0.5 if members.places is None else 0.3
            centre = np.full(len(owners), low + (high - low) * share)
        has_points = not (low % 1 or high % 1) and high - low < _MOST_POINTS
        level, slope = Lattice(0, 0, 0), Lattice(1, 0, 1)
        noise = Lattice(2, np.arange(sizes.max()), 2 + np.arange(sizes.max()))
        for number in range(N_IMAGINED):
            away = _LEVEL * level.normal(number) + _NOISE * noise.normal(number)[place]
            away -= _SLOPE * (1 + slope.normal(number)) * lateness
            line = np.clip(centre + (high - low) * away, low, high).astype(np.float32)
            yield np.round(line) if has_points else line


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


def places_by_rank(ranks: Floats, group: Ints, name: str) -> Ints:
    """Each row's place in its group, from 0."""
    order = np.lexsort((ranks, group))
    is_tied = np.zeros(len(ranks), bool)
    is_tied[order[1:]] = (np.diff(group[order]) == 0) & (np.diff(ranks[order]) == 0)
    refuse_first(
        is_tied,
        f'another row of its group has the same rank in "{name}". Give each a rank of its own.',
    )
    places = np.empty(len(ranks), np.intp)
    places[order] = np.arange(len(ranks)) - np.searchsorted(group[order], group[order])
    return places
