"""Adding a model to a study of groups: its rank or its prediction for each of their rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.labels.lists.groups import Groups, as_lists
from fewlabels.origin import ReadOptions
from fewlabels.pool.roles.groups import checked_ranks, places_by_rank
from fewlabels.pool.sources.opening import open_pool
from fewlabels.records import ModelColumns
from fewlabels.snapshot.columns import study_column
from fewlabels.snapshot.members import pool_rows, sizes_of
from fewlabels.store import rows
from fewlabels.store.settings import Settings, write_settings
from fewlabels.study.additions.model_files import ModelRows, rows_with_ids
from fewlabels.study.aims import is_ranking
from fewlabels.study.file import StudyFile
from fewlabels.values.columns import CellError
from fewlabels.values.text import find_name, quoted


def takes_ranks(settings: Settings) -> bool:
    return is_ranking(settings.metrics[0])


def read_member_rows(
    file: StudyFile, source: Any, column: str, id: str | None, options: ReadOptions
) -> ModelRows:
    """With a row for each member of each group."""
    groups = cast(Groups, file.label_type)
    if source is None:
        table = pool_rows(file, range(file.n_rows), [column := study_column(file, column)])
        return ModelRows(table, column, None, (), lambda row: f"Id {quoted(table[0][row])}", None)
    rank = file.settings.roles.models[0].rank if takes_ranks(file.settings) else None
    pool = open_pool(source, [[column], [rank or column]], options)
    if column == "prediction" and rank and not pool.find(column):
        column = rank
    ids = pc.list_flatten(file.column(groups.ids)).combine_chunks()
    names = [pool.need(column, "prediction")]
    pool, table, place = rows_with_ids(pool, names, pool.need(id or groups.ids, "id"), ids)
    return ModelRows(table, names[0], None, (), place, options.decimal or pool.parts[0].decimal)


def store_member_model(file: StudyFile, given: ModelRows, name: str) -> ModelColumns:
    groups = cast(Groups, file.label_type)
    column = _member_column(file, given)
    taken = find_name(name, file.column_names)
    if taken in file.model_names or (taken and file.column(taken).combine_chunks() != column):
        raise FewlabelsError(
            f'The study already has a model or column called "{taken}". Give the new model another '
            "name with name= (--name)."
        )
    if taken is None:
        rows.write_column(file.database, name, pa.chunked_array([column]))
        label_type = replace(groups, varying=(*groups.varying, name))
        write_settings(file.database, replace(file.settings, label_type=label_type))
    name = taken or name
    return ModelColumns(name, rank=name if takes_ranks(file.settings) else None)


def _member_column(file: StudyFile, given: ModelRows) -> pa.Array:
    """The model's column as the study stores it."""
    member, name = file.label_type.of_pool_rows, given.prediction
    sizes, column = np.array(sizes_of(file, range(file.n_rows))), given.table[name].combine_chunks()
    try:
        if not takes_ranks(file.settings):
            return as_lists(
                member.column_of(member.code_predictions(column, name, given.decimal)), sizes
            )
        ranks = checked_ranks(column, name, given.decimal)
        places_by_rank(ranks, np.repeat(np.arange(len(sizes)), sizes), name)
        return as_lists(pa.array(ranks.astype(np.int64)), sizes)
    except CellError as error:
        raise error.at(given.place(error.index)) from None
