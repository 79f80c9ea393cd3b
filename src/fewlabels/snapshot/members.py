"""The pool's own rows, in a study that keeps each group of them as one row."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.records import Ints
from fewlabels.snapshot.rows import StudyRows


def sizes_of(study: StudyRows, rows: Sequence[int]) -> list[int]:
    """How many of the pool's rows each of these is."""
    return list(map(len, places_in(study, rows)))


def places_in(study: StudyRows, rows: Sequence[int]) -> list[Sequence[int | None]]:
    """The places in each of these groups. A row that is no group has the one place None."""
    places = study.places()[0]
    return [places[row] for row in rows]


def spots(study: StudyRows, rows: Sequence[int]) -> list[tuple[int, int | None]]:
    """For each of `pool_rows`, its row in the study and, if that is a group, its place there."""
    places = zip(rows, places_in(study, rows), strict=True)
    return [(row, member) for row, members in places for member in members]


def owners(study: StudyRows) -> Ints:
    """The study's row for each of the pool's."""
    return np.repeat(np.arange(study.n_rows), np.diff(study.places()[1]))


def member_column(study: StudyRows, name: str) -> pa.ChunkedArray:
    """With a value for each of the pool's rows, though a group's all have the same."""
    column = study.flat(name)
    return column if len(column) == study.places()[1][-1] else column.take(owners(study))


def pool_rows(study: StudyRows, rows: Sequence[int], names: Sequence[str]) -> pa.Table:
    """The ids and these columns. A group gives each of its members, with the group's id next."""
    settings, varying = study.settings, study.label_type.member_columns
    table = study.take(rows, [settings.pool_id, settings.roles.id, *names])
    lines = np.repeat(np.arange(len(rows)), sizes_of(study, rows))
    return pa.table(
        {
            name: pc.list_flatten(column) if name in varying else column.take(lines)
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
    )
