"""Keeping labelers blind when what they see was chosen before a model, or before this pool."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fewlabels.pool.features.blocks import evenly
from fewlabels.pool.roles.giveaways import by_place, names_a_kind_of_output
from fewlabels.pool.roles.groups import follows_rank
from fewlabels.pool.roles.records import add_fields
from fewlabels.pool.roles.visible import hidden_by_default, opened_fields, shown_without
from fewlabels.records import Ints
from fewlabels.snapshot.members import pool_column, pool_rows, sizes_of
from fewlabels.snapshot.rows import StudyRows
from fewlabels.store.settings import write_settings
from fewlabels.study.additions.group_models import write_member_column
from fewlabels.study.file import StudyFile
from fewlabels.values.columns import Column, is_number, to_numbers
from fewlabels.values.paths import typed_fields
from fewlabels.values.text import listed

_SAMPLE_ROWS = 2_000


class _Sample(NamedTuple):
    """Some of the pool's rows."""

    arrays: dict[str, Column]
    fields: dict[str, list[str]]  # of each shown record
    group: Ints  # of each row


def telling_in_view(study: StudyRows) -> list[str]:
    """What labelers see although it would tell them an output, a rank or the true label."""
    return _telling(study, _sample(study))


def _telling(study: StudyRows, sample: _Sample) -> list[str]:
    roles, (arrays, fields, group) = study.settings.roles, sample
    hidden = hidden_by_default(pa.table(arrays), roles, fields, study.label_type.of_pool_rows)
    ranks = {model.rank: to_numbers(arrays[model.rank]) for model in roles.models if model.rank}
    telling = {*hidden, *ranks}
    return [
        name
        for name in opened_fields(roles.show, fields)
        if name in telling or follows_rank(arrays[name], group, ranks.values())
    ]


def hide_outputs(file: StudyFile, own: Sequence[str], namesakes: Collection[str | None]) -> None:
    """Those of a model that has just been added, and what is surely its too.

    Nothing could bring back an input that labelers need, so what merely goes with them stays.
    `namesakes` are columns of the model's file, which the study's may or may not be copies of.
    """
    sample = _sample(file)

    def is_beside(name: str) -> bool:
        may_be_output = is_number(sample.arrays[name].type) or names_a_kind_of_output(name)
        return name in namesakes or (may_be_output and by_place(name, own, ()) is not None)

    beside = [name for name in _telling(file, sample) if name not in own and is_beside(name)]
    notes = [f'Labelers no longer see {listed(beside)}, beside "{own[0]}".'] * bool(beside)
    _hide(file, sample.fields, {*own, *beside}, notes)


def _hide(
    file: StudyFile, fields: dict[str, list[str]], hidden: set[str], notes: Sequence[str]
) -> None:
    """A record goes on being shown, without its hidden fields."""
    roles = file.settings.roles
    show = tuple(dict.fromkeys(shown_without(roles.show, fields, hidden, file.settings.pool_id)))
    # A path leads into a row's record, but not through a group's list of them.
    for record in fields.keys() & file.label_type.member_columns:
        for name in fields[record]:
            if name in show and name not in file.column_names:
                [field] = typed_fields(pool_column(file, record), [name[len(record) + 1 :]], ".")
                write_member_column(file, name, field.combine_chunks())
    settings = replace(file.settings, roles=replace(roles, show=show))
    write_settings(file.database, replace(settings, notes=(*settings.notes, *notes)))


def _sample(study: StudyRows) -> _Sample:
    roles, inside = study.settings.roles, np.flatnonzero(~study.is_outside())
    outputs = (n for m in roles.models for n in (m.prediction, m.score, m.rank, *m.proba[:1]))
    names = dict.fromkeys(filter(None, [*roles.show, *outputs, roles.hint]))
    rows = inside[evenly(len(inside), _SAMPLE_ROWS)].tolist()
    sizes = sizes_of(study, rows)
    n_whole = int(np.searchsorted(np.cumsum(sizes), _SAMPLE_ROWS)) + 1
    table = pool_rows(study, rows[:n_whole], list(names))
    arrays = dict(zip(table.column_names, table.columns, strict=True))
    group = np.repeat(np.arange(len(rows)), sizes)[: len(table)]
    return _Sample(arrays, add_fields(arrays, roles.show, "."), group)
