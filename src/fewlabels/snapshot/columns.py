"""A study's columns as the user names them, and their slices."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.records import Bools, Floats
from fewlabels.snapshot.quantity import Quantity, Slice
from fewlabels.snapshot.rows import StudyRows
from fewlabels.snapshot.slicing import Bins, cut
from fewlabels.values.arguments import as_list
from fewlabels.values.columns import distinct
from fewlabels.values.paths import dotted, find_field, split_path
from fewlabels.values.text import as_text, find_name, listed, match_class, quoted, texts

ByColumns = str | Sequence[str]
CROSSED = " / "  # between the names in that of a crossed slice
MOST_CROSSED = 200


def study_column(study: StudyRows, name: str) -> str:
    names = study.column_names
    if (found := find_name(str(name), names) or _path(study, str(name))) is None:
        raise FewlabelsError(
            f'This study has no column "{name}"; it has {listed(names, 30)}. '
            "To carry another of the pool's columns, make the study with keep= (--keep)."
        )
    return found


def _path(study: StudyRows, name: str) -> str | None:
    found = split_path(dotted(name), study.column_names)
    path = found and find_field([study.column(found[0])], found[1])
    return f"{found[0]}.{path}" if found and path else None


def shared_column(study: StudyRows, column: str) -> str:
    """One with a single value for each of the study's rows, though that be a group."""
    name = study_column(study, column)
    if name in study.label_type.member_columns:
        raise FewlabelsError(
            f'Column "{name}" differs within a group. Slice by one that a group\'s rows share.'
        )
    return name


def row_sizes(study: StudyRows) -> Floats:
    """For cutting slices. Every row that has been in a frame has one."""
    sizes: Floats = np.sum([study.frame(number).d for number in range(study.n_frames)], axis=0)
    return sizes


def study_slices(study: StudyRows, by: ByColumns, bins: Bins = None) -> list[Slice]:
    """Of several columns: each combination of their slices that has rows."""
    columns = [shared_column(study, name) for name in as_list(by)]
    if not 0 < len(columns) == len(set(columns)):
        raise FewlabelsError("Name one column to slice by, or several different ones.")
    cuts = [cut(study.column(name), name, row_sizes(study), bins) for name in columns]
    cells, n_cells = cuts[0].of_row, len(cuts[0].names)
    for more in cuts[1:]:
        found, index = np.unique(cells * len(more.names) + more.of_row, return_inverse=True)
        cells, n_cells = index - int(found[0] < 0), int(np.count_nonzero(found >= 0))
        if n_cells > MOST_CROSSED:
            raise FewlabelsError(
                f"{listed(columns)} make over {MOST_CROSSED} slices together. Use fewer or coarser "
                "columns, or in an estimate give bins= (--bins)."
            )
    slices = []
    for number in range(n_cells):
        row = int((cells == number).argmax())
        each = (
            _slice(study, name, one.names[one.of_row[row]], one.of_row == one.of_row[row])
            for name, one in zip(columns, cuts, strict=True)
        )
        slices.append(reduce(crossed, each))
    return slices


def _slice(study: StudyRows, column: str, name: str, rows: Bools) -> Slice:
    """A part lacks it if its frame does, and has every value of the column."""
    frame = study.frame()
    if frame.part is None or frame.is_whole_pool:
        return Slice(name, rows)
    is_absent = np.array([False, *(column in part.complete for part in study.parts())])
    is_absent[frame.part[rows]] = False
    return Slice(name, rows, is_absent[frame.part])


def all_slices(study: StudyRows, by: ByColumns | None, slices: Any, bins: Bins) -> list[Slice]:
    """Those that `by` alone asks for."""
    if by is not None and slices is None:
        return study_slices(study, by, bins)
    if bins is not None:
        raise FewlabelsError(
            "bins= (--bins) is for all the slices of a column. Give by= (--by), and no slices= "
            "(--slices)."
        )
    return []


def crossed(first: Slice, second: Slice) -> Slice:
    absent = None if first.absent is None or second.absent is None else first.absent | second.absent
    return Slice(first.name + CROSSED + second.name, first.rows & second.rows, absent)


def within(study: StudyRows, quantity: Quantity, by: ByColumns | None, slices: Any) -> Quantity:
    """The quantity on one slice of the column `by`, or on the first of two less the second."""
    if by is None and slices is None:
        return quantity
    names = [] if slices is None else [as_text(name) for name in as_list(slices)]
    if by is None or not 0 < len(names) == len(set(names)) <= 2:
        raise FewlabelsError(
            "by= (--by) names a column, and slices= (--slices) one of its slices or two different "
            'ones, as in by="system", slices=("new", "old"). Give both.'
        )
    if len(names) == 2 and quantity.baseline is not None:
        raise FewlabelsError("Compare two models or two slices, not both. Leave one of them out.")
    first, second, *_ = *(_named_slice(study, by, name) for name in names), None
    return replace(quantity, slice=first, baseline_slice=second)


def _named_slice(study: StudyRows, by: ByColumns, name: str) -> Slice:
    """A value of the column, however many it has, or else a slice as `estimate_by` names it."""
    column, known = CROSSED.join(columns := as_list(by)), []
    if len(columns) == 1:
        values, index = distinct(texts(study.column(column := shared_column(study, column))))
        if (found := match_class(name, known := values.to_pylist())) is not None:
            return _slice(study, column, known[found], index == found)
    with suppress(FewlabelsError) if known else nullcontext():  # too many values to cut
        slices = {one.name: one for one in study_slices(study, by)}
        if name in slices:
            return slices[name]
        known = list(slices)
    raise FewlabelsError(f'Column "{column}" has no slice {quoted(name)}. It has {listed(known)}.')
