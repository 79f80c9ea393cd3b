"""The table that goes out to a labeler."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from fewlabels.exchange.cells import KEY, LABEL, free_names
from fewlabels.store import draws
from fewlabels.store.draws import DrawRecord
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling import queue
from fewlabels.values.arguments import whole_number
from fewlabels.values.text import texts

USUAL_ROWS = 50


def draw_sheet(
    file: StudyFile, n: int | None, outstanding: bool, labeler: str | None, blind: bool
) -> pa.Table:
    if outstanding:
        handed = _hand_out_again(file, n, labeler, blind)
    else:
        n = USUAL_ROWS if n is None else n
        handed = queue.hand_out(file, n, labeler=labeler, blind=blind)
    return sheet_of(file, handed, blind)


def sheet_of(file: StudyFile, handed: Sequence[DrawRecord], blind: bool) -> pa.Table:
    rows = queue.visible_rows(file, [draw.row for draw in handed], blind)
    keys = pa.array([draw.key for draw in handed], pa.string())
    ids, *shown = rows.columns
    if not pa.types.is_integer(ids.type):
        ids = texts(ids)
    columns = [keys, pa.nulls(len(keys), pa.string()), ids, *shown]
    return pa.table(columns, [KEY, LABEL, *free_names(rows.column_names)])


def _hand_out_again(
    file: StudyFile, n: int | None, labeler: str | None, blind: bool
) -> list[DrawRecord]:
    database = file.database
    most = None if n is None else whole_number(n, "The number of rows")
    with database.reading():
        out = [draw for draw in draws.outstanding(database) if labeler in (None, draw.holder)][
            :most
        ]
    if blind and all(draw.expires_at is None for draw in out):
        return out
    with database.writing():
        for draw in out:
            # A row that the page had lent out now belongs to the sheet, and does not return.
            holder = draw.holder if draw.expires_at is None else labeler
            changed = draw._replace(holder=holder, expires_at=None, blind=blind and draw.blind)
            draws.update_draw(database, changed)
    return out
