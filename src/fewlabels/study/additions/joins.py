"""Checks a join against the rows themselves: what a file shares with the pool must agree with it.

Seed labels, sheets and added models all name their rows by an id, a key or a position, and any of
those may be off. A text that both sides have shows it, and often shows the right row too.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.records import Bools, Ints
from fewlabels.snapshot.members import member_column
from fewlabels.study.file import StudyFile
from fewlabels.values.columns import Column, convert, distinct, is_number
from fewlabels.values.nested import is_nested, nested_values, texts_within
from fewlabels.values.text import parse_label, plain_ids, quoted, texts

ID_LIKE = re.compile(r"(?i:(^|[\W_])(id|key|index|no|nr|number)$|^id[\W_]|^uu?id$)|[a-z]I[Dd]$")

_SAMPLE_ROWS = 2_000
_MOST_COLUMNS = 3
_MANY_TEXTS = 20
_COMPARED = 2_000  # characters, since a sheet cuts a long text short
_ALIKE = 0.8  # a text with a typo mended is this much like the original


class Witness(NamedTuple):
    """A column of the study whose values tell its rows apart."""

    name: str
    is_content: bool  # a text that labelers read, which no file has a reason to have otherwise


@dataclass(frozen=True)
class Mismatch:
    index: int  # among the file's rows
    column: str
    theirs: str
    ours: str

    def error(self, place: str, joined_by: str, remedy: str) -> FewlabelsError:
        letters = enumerate(zip(self.ours, self.theirs, strict=False))
        start = max(next((at for at, (a, b) in letters if a != b), 0) - 30, 0)
        theirs, ours = (quoted("..." * bool(start) + t[start:]) for t in (self.theirs, self.ours))
        return FewlabelsError(
            f'{place}: "{self.column}" is {theirs} here, but {ours} in the pool\'s row with '
            f"{joined_by}. {NOTHING_RECORDED}\n{remedy} If the file's column means something "
            "else, rename or remove it."
        )


def witnesses(file: StudyFile, is_shared: Callable[[str], Any]) -> list[Witness]:
    """The best few of the columns that a file has too. A model's outputs are none."""
    roles, found = file.settings.roles, []
    taken = {file.settings.pool_id, *roles.outputs, *roles.columns_with(is_input=False)}
    for name in (name for name in file.column_names if name not in taken and is_shared(name)):
        column = file.flat(name)
        column = column.take(np.arange(0, len(column), len(column) // _SAMPLE_ROWS + 1))
        if not (is_number(column.type) or column.type == pa.string() or is_nested(column.type)):
            continue
        values = [value for value in _as_texts(column, column.type).to_pylist() if value]
        n_distinct = len(set(values))
        has_words = 2 * sum(" " in value or not value.isascii() for value in values) > len(values)
        is_content = has_words and name in roles.show
        if n_distinct > (min(_MANY_TEXTS, len(values) / 2) if is_content else 0.9 * len(values)):
            found.append(Witness(name, is_content))
    found.sort(key=lambda one: (not ID_LIKE.search(one.name), not one.is_content))
    return found[:_MOST_COLUMNS]


def places_of(file: StudyFile, spots: Sequence[tuple[int, int | None] | None]) -> Ints:
    """Where each row, or each member of a group, is in a `flat` column. -1 for None."""
    starts = file.places()[1]
    return np.array([starts[s[0]] + (s[1] or 0) if s else -1 for s in spots], np.intp)


def first_mismatch(
    file: StudyFile,
    shared: dict[Witness, Column],
    places: Ints,
    *,
    decimal: str | None = None,
    has_keys: bool = False,
) -> Mismatch | None:
    """A row of the file that is not the one at its place.

    Beside a sheet's keys a text may have come to any harm, short of being another row's.
    """
    if all(
        _is_copy(column, member_column(file, one.name), places) for one, column in shared.items()
    ):
        return None
    compared = [_Compared(file, one, column, places, decimal) for one, column in shared.items()]
    if not any(one.differing for one in compared):
        return None
    is_proven = np.any([one.proven() for one in compared], axis=0)
    found = (
        Mismatch(index, one.witness.name, one.theirs[index].as_py(), one.own(index))
        for one in compared
        for index in one.faults(is_proven, has_keys)
    )
    return next(found, None)


def _is_copy(theirs: Column, ours: pa.ChunkedArray, places: Ints) -> bool:
    is_in_order = np.array_equal(places, np.arange(len(ours)))
    return bool(pa.chunked_array(theirs).equals(ours if is_in_order else ours.take(places.clip(0))))


def places_by(file: StudyFile, name: str, column: Column) -> Ints | None:
    """The rows that have these values, if each has just one."""
    ours = member_column(file, name)
    own = list(map(_essence, _as_texts(ours, ours.type).to_pylist()))
    counts, index = Counter(own), {value: place for place, value in enumerate(own)}
    theirs = list(map(_essence, _as_texts(column, ours.type).to_pylist()))
    if file.frame().is_whole_pool and all(value and counts[value] == 1 for value in theirs):
        return np.array([index[value] for value in theirs], np.intp)
    return None


def checked_ids(
    file: StudyFile,
    ids: Sequence[Any],
    column_of: Callable[[str], Column | None],
    place: Callable[[int], str],
    decimal: str | None,
    may_be_outside: bool = False,
) -> tuple[list[Any], list[str]]:
    """The pool's ids for a file's rows, and notes. Many tools number the rows anew."""
    ids = _as_the_pool_writes(file, ids)
    found = witnesses(file, lambda name: column_of(name) is not None)
    shared = {one: column_of(one.name) for one in found}
    if not (shared and ids):
        return list(ids), []
    places = places_of(file, [None if id_ is None else file.locate(id_) for id_ in ids])
    fault = first_mismatch(file, shared, places, decimal=decimal)
    is_renumbered = places.max() < 0 or _is_own_numbering(ids)
    if (fault or places.min() < 0) and is_renumbered and not may_be_outside:
        for one in (one for one in found if one.is_content or ID_LIKE.search(one.name)):
            right = places_by(file, one.name, shared[one])
            if right is not None and not first_mismatch(file, shared, right, decimal=decimal):
                note = f'The file lacks the pool\'s ids, so its rows were found by "{one.name}".'
                return file.flat(file.settings.pool_id).take(right).to_pylist(), [note]
    if fault:
        remedy = "Give the file the pool's own ids, and check that it is about this pool."
        raise fault.error(place(fault.index), f"id {quoted(ids[fault.index])}", remedy)
    return list(ids), []


def _as_the_pool_writes(file: StudyFile, ids: Sequence[Any]) -> Sequence[Any]:
    if all(id_ is None or file.locate(id_) for id_ in ids):
        return ids
    own = file.flat(file.settings.pool_id)
    plain = pc.replace_substring_regex(plain_ids(own), r"^([0-9]+)\.0$", r"\1")  # as from pandas
    written = dict(zip(plain.to_pylist(), own.to_pylist(), strict=True))
    pairs = zip(ids, plain_ids(ids).to_pylist(), strict=True)
    return [written.get(text, id_) if text and not file.locate(id_) else id_ for id_, text in pairs]


def _is_own_numbering(ids: Collection[Any]) -> bool:
    numbers = list(map(parse_label, ids))
    return all(isinstance(a, int) and isinstance(b, int) and a <= b for a, b in pairwise(numbers))


class _Compared:
    """One column on both sides."""

    def __init__(
        self, file: StudyFile, witness: Witness, column: Column, places: Ints, decimal: str | None
    ) -> None:
        stored = member_column(file, witness.name)
        self.witness, self._places, self._is_whole = witness, places, file.frame().is_whole_pool
        self._stored = _as_texts(stored, stored.type)
        # A label is about these very words, whichever row they are in.
        self._is_judged = witness.name in (
            *file.settings.roles.pair,
            *file.label_type.shown_columns,
        )
        self._essence = str if is_number(stored.type) else _essence
        self.theirs = _as_texts(column, stored.type, decimal)
        ours = self._stored.take(places.clip(0))
        is_filled = np.asarray(pc.not_equal(self.theirs, "")) & (places >= 0)
        is_filled &= np.asarray(pc.not_equal(ours, ""))
        self.is_same: Bools = is_filled & np.asarray(pc.equal(self.theirs, ours))
        self._n_filled, self.differing = int(is_filled.sum()), []
        for index in np.flatnonzero(is_filled & ~self.is_same).tolist():
            if self._essence(self.theirs[index].as_py()) == self._essence(self.own(index)):
                self.is_same[index] = True
            else:
                self.differing.append(index)

    def own(self, index: int) -> str:
        return str(self._stored[self._places[index]].as_py())

    def proven(self) -> Bools:
        """The rows that have their own value, which no other row has."""
        index = distinct(self._stored)[1]
        is_unique: Bools = (np.bincount(index) == 1)[index[self._places.clip(0)]]
        return is_unique & self.is_same

    def faults(self, is_proven: Bools, has_keys: bool) -> Iterator[int]:
        if not self.differing:
            return
        is_proven = is_proven & (not self._is_judged)
        known = set(map(self._essence, self._stored.to_pylist())) - {""}
        others = [i for i in self.differing if self._essence(self.theirs[i].as_py()) in known]
        doubtful = [index for index in self.differing if not is_proven[index]]
        are_most = 2 * len(doubtful) > max(self._n_filled, 2)
        if self.witness.is_content:
            yield from (i for i in others if has_keys or not is_proven[i])
            yield from (i for i in doubtful if not has_keys and not self._is_alike(i, are_most))
        elif 2 * len(others) > len(self.differing) and not has_keys:  # so it is the same column
            is_id = ID_LIKE.search(self.witness.name)
            yield from (i for i in others if (is_id or are_most) and not is_proven[i])
        elif are_most and ID_LIKE.search(self.witness.name) and not (self._is_whole or has_keys):
            yield from doubtful  # the other rows would not be in the frame

    def _is_alike(self, index: int, most_differ: bool) -> bool:
        """Cut short, or saved in another encoding; or edited, if few are."""
        pair = self.theirs[index].as_py(), self.own(index)
        theirs, ours = (_essence(text.encode("ascii", "ignore").decode()) for text in pair)
        if 2 * len(ours) > len(_essence(pair[1])) and theirs == ours:
            return True
        if len(theirs) > 50 and ours.startswith(theirs):
            return True
        return not most_differ and SequenceMatcher(None, *pair).ratio() > _ALIKE


def _as_texts(column: Column, kind: pa.DataType, decimal: str | None = None) -> pa.Array:
    """Values of the study's type `kind`, however a file holds them."""
    if is_nested(kind):
        cells = (" ".join(sorted(texts_within(value))) for value in nested_values(column))
        column = pa.array(cells, pa.string())
    found = texts(convert(column, kind, decimal) if is_number(kind) else column)
    return pc.utf8_slice_codeunits(found, 0, 2 * _COMPARED)


def _essence(text: str) -> str:
    """Its letters and digits, which is what a tool or a spreadsheet leaves as it was."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text).casefold())[:_COMPARED] or text
