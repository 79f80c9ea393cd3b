"""Adding a model to a study of groups: its rank or its prediction for each of their rows."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.pool.roles.groups import check_places, checked_ranks
from fewlabels.questions.lists.groups import Groups, as_lists
from fewlabels.records import ModelColumns
from fewlabels.snapshot.members import pool_column, sizes_of
from fewlabels.store import rows
from fewlabels.store.settings import Settings, write_settings
from fewlabels.study.additions.model_files import ModelRows
from fewlabels.study.aims import is_ranking
from fewlabels.study.file import StudyFile
from fewlabels.values.columns import placing
from fewlabels.values.text import find_name


def takes_ranks(settings: Settings) -> bool:
    return is_ranking(settings.metrics[0])


def store_member_model(file: StudyFile, given: ModelRows, name: str) -> ModelColumns:
    members = _members(file, given)
    taken = find_name(name, file.column_names)
    if taken in file.model_names or (
        taken and pool_column(file, taken).combine_chunks() != members
    ):
        raise FewlabelsError(
            f'The study already has a model or column called "{taken}". Give the new model another '
            "name with name= (--name)."
        )
    if taken is None:
        write_member_column(file, name, members)
    name = taken or name
    return ModelColumns(name, rank=name if takes_ranks(file.settings) else None)


def write_member_column(file: StudyFile, name: str, members: pa.Array) -> None:
    groups, sizes = cast(Groups, file.label_type), np.array(sizes_of(file, range(file.n_rows)))
    rows.write_column(file.database, name, pa.chunked_array([as_lists(members, sizes)]))
    label_type = replace(groups, varying=(*groups.varying, name))
    write_settings(file.database, replace(file.settings, label_type=label_type))


def _members(file: StudyFile, given: ModelRows) -> pa.Array:
    """The model's outputs as stored. Other pools' groups count for nothing, so any will do."""
    member, name = file.label_type.of_pool_rows, given.prediction
    column = given.table[name].combine_chunks()
    group = np.repeat(np.arange(file.n_rows), sizes_of(file, range(file.n_rows)))
    is_given = ~file.is_outside()[group]
    with placing(given.place):
        if not takes_ranks(file.settings):
            codes = member.code_predictions(column, name, given.decimal)
            return member.column_of(codes[np.cumsum(is_given) - 1])
        ranks = np.arange(len(group))
        ranks[is_given] = checked_ranks(column, name, given.decimal)
        check_places(ranks[is_given].astype(np.float64), group[is_given], name)
        return pa.array(ranks, pa.int64())
