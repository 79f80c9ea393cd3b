"""The table that goes out to a labeler."""

from __future__ import annotations

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fewlabels.exchange.cells import KEY, free_names
from fewlabels.exchange.layout import Layout
from fewlabels.exchange.matching import keyed
from fewlabels.store import draws
from fewlabels.store.draws import DrawRecord
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling import left_rows, queue
from fewlabels.study.labeling.pairs import HEADINGS, is_swapped, verdict_as_shown
from fewlabels.study.shown import as_shown, hides_id
from fewlabels.values.arguments import whole_number
from fewlabels.values.text import fold, texts

USUAL_ROWS = 50


def draw_sheet(
    file: StudyFile,
    n: int | None,
    outstanding: bool,
    labeler: str | None,
    blind: bool,
    review: bool,
) -> pa.Table:
    if outstanding:
        handed = _hand_out_again(file, n, file.known_name(labeler), blind, review)
    else:
        handed = queue.hand_out_batch(file, USUAL_ROWS if n is None else n, labeler, blind, review)
    return sheet_of(file, handed, blind, review)


def sheet_of(
    file: StudyFile, handed: Sequence[DrawRecord], blind: bool, review: bool = False
) -> pa.Table:
    rows = queue.visible_rows(file, [draw.row for draw in handed], blind)
    if file.settings.roles.pair:
        rows = _with_pair_as_shown(file, rows, [draw.row for draw in handed])
    keys = pa.array([key for key, _, _ in keyed(file, handed)], pa.string())
    ids, *shown = rows.columns
    if not pa.types.is_integer(ids.type):
        ids = texts(ids)
    blank = Layout.of(file, review).blank
    columns = [keys, *[pa.nulls(len(keys), pa.string())] * len(blank), ids, *shown]
    return pa.table(
        columns, [KEY, *blank, *free_names(rows.column_names, Layout.of(file).reserved)]
    )


def preview(file: StudyFile) -> pa.Table:
    """The first row or group as a sheet has it, less its key and label."""
    rows = as_shown(file, [0])
    if file.settings.roles.pair:
        rows = _with_pair_as_shown(file, rows, [0])
    return rows.remove_column(0) if hides_id(file) else rows


def id_column(file: StudyFile) -> str:
    return free_names([file.settings.pool_id], Layout.of(file).reserved)[0]


def as_sent(file: StudyFile, sheet: pa.Table) -> pa.Table:
    """Without the ids, if those would tell an output. The keys name the rows."""
    return sheet.drop_columns(id_column(file)) if hides_id(file) else sheet


def _with_pair_as_shown(file: StudyFile, table: pa.Table, rows: list[int]) -> pa.Table:
    """The pair goes last, under plain headings, and in each row's own order."""
    settings, pair = file.settings, file.settings.roles.pair
    verdicts = {model.prediction for model in settings.roles.models}
    names, columns = [name for name in table.column_names if name not in pair], []
    for name in names:
        cells = zip(rows, texts(table[name]).to_pylist() if name in verdicts else (), strict=False)
        shown = [verdict_as_shown(settings, row, name, cell) for row, cell in cells]
        columns.append(pa.array(shown, pa.string()) if name in verdicts else table[name])
    sides = [table[name] for name in pair]
    if sides[0].type != sides[1].type:  # then a cell's form would tell its side
        sides = [pa.chunked_array([_as_json(side)]) for side in sides]
    both = pa.chunked_array([*sides[0].chunks, *sides[1].chunks], sides[0].type)
    swapped = np.array([is_swapped(settings, row) for row in rows], bool)
    columns += [
        both.take(np.arange(len(rows)) + len(rows) * second) for second in (swapped, ~swapped)
    ]
    return pa.table(
        columns, [*(f"pool_{n}" if fold(n) in HEADINGS else n for n in names), *HEADINGS]
    )


def _as_json(column: pa.ChunkedArray) -> pa.Array:
    cells = (
        cell if isinstance(cell, str | None) else json.dumps(cell, ensure_ascii=False, default=str)
        for cell in column.to_pylist()
    )
    return pa.array(cells, pa.string())


def _hand_out_again(
    file: StudyFile, n: int | None, labeler: str | None, blind: bool, review: bool
) -> list[DrawRecord]:
    database = file.database
    most = None if n is None else whole_number(n, "The number of rows")
    out = [d for d in left_rows.outstanding(file, review) if labeler in (None, d.holder)][:most]
    if blind and all(draw.expires_at is None for draw in out):
        return out
    with database.writing():
        for draw in out:
            # A row that the page had lent out now belongs to the sheet, and does not return.
            holder = draw.holder if draw.expires_at is None or draw.pile == "second" else labeler
            changed = draw._replace(holder=holder, expires_at=None, blind=blind and draw.blind)
            draws.update_draw(database, changed)
    return out
