"""A study's columns as the user names them, and their slices."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.records import Floats
from fewlabels.snapshot.quantity import Quantity, Slice
from fewlabels.snapshot.rows import StudyRows
from fewlabels.snapshot.slicing import Bins, cut
from fewlabels.values.arguments import as_list
from fewlabels.values.columns import distinct
from fewlabels.values.paths import dotted, find_field, split_path
from fewlabels.values.text import as_text, find_name, listed, match_class, quoted, texts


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


def study_slices(study: StudyRows, column: str, bins: Bins = None) -> list[Slice]:
    name = shared_column(study, column)
    names, of_row = cut(study.column(name), name, row_sizes(study), bins)
    return [Slice(name, of_row == number) for number, name in enumerate(names)]


def within(study: StudyRows, quantity: Quantity, by: str | None, slices: Any) -> Quantity:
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


def _named_slice(study: StudyRows, column: str, name: str) -> Slice:
    """A value of the column, however many it has, or else a slice as `estimate_by` names it."""
    values, index = distinct(texts(study.column(shared_column(study, column))))
    known = values.to_pylist()
    if (found := match_class(name, known)) is not None:
        return Slice(known[found], index == found)
    with suppress(FewlabelsError):  # too many values to cut
        slices = {one.name: one for one in study_slices(study, column)}
        if name in slices:
            return slices[name]
        known = list(slices)
    raise FewlabelsError(f'Column "{column}" has no slice {quoted(name)}. It has {listed(known)}.')
