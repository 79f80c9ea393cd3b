"""The pool's own rows, in a study that keeps each group of them as one row."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.snapshot.rows import StudyRows


def sizes_of(study: StudyRows, rows: Sequence[int]) -> list[int]:
    """How many of the pool's rows each of these is."""
    return list(map(len, places_in(study, rows)))


def places_in(study: StudyRows, rows: Sequence[int]) -> list[Sequence[int | None]]:
    """The places in each of these groups. A row that is no group has the one place None."""
    if study.settings.group is None:
        return [(None,)] * len(rows)
    ids = study.take(rows, [study.settings.pool_id])[0]
    return list(map(range, pc.list_value_length(ids).to_pylist()))


def spots(study: StudyRows, rows: Sequence[int]) -> list[tuple[int, int | None]]:
    """For each of `pool_rows`, its row in the study and, if that is a group, its place there."""
    places = zip(rows, places_in(study, rows), strict=True)
    return [(row, member) for row, members in places for member in members]


def pool_column(study: StudyRows, name: str) -> pa.ChunkedArray:
    """One value a cell, though it be a group's list."""
    is_list = name in study.label_type.member_columns
    return pc.list_flatten(study.column(name)) if is_list else study.column(name)


def pool_rows(study: StudyRows, rows: Sequence[int], names: Sequence[str]) -> pa.Table:
    """The ids and these columns. A group gives each of its members, with the group's id next."""
    settings, varying = study.settings, study.label_type.member_columns
    table = study.take(rows, [settings.pool_id, settings.roles.id, *names])
    if not varying:
        return table
    owners = np.repeat(np.arange(len(rows)), sizes_of(study, rows))
    return pa.table(
        {
            name: pc.list_flatten(column) if name in varying else column.take(owners)
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
    )
