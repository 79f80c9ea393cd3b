"""Keeping labelers blind when what they see was chosen before a model, or before this pool."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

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


def telling_in_view(study: StudyRows) -> list[str]:
    """What labelers see although it would tell them an output, a rank or the true label."""
    roles = study.settings.roles
    arrays, fields, group = _sample(study)
    telling = hidden_by_default(pa.table(arrays), roles, fields, study.label_type.of_pool_rows)
    ranks = {model.rank: to_numbers(arrays[model.rank]) for model in roles.models if model.rank}
    return [
        name
        for name in opened_fields(roles.show, fields)
        if name in (*telling, *ranks) or follows_rank(arrays[name], group, ranks.values())
    ]


def hide_outputs(file: StudyFile, own: Sequence[str], namesakes: Collection[str | None]) -> None:
    """Those of a model that has just been added, and what is surely its too.

    Nothing could bring back an input that labelers need, so what merely goes with them stays.
    `namesakes` are columns of the model's file, which the study's may or may not be copies of.
    """
    arrays = _sample(file)[0]
    beside = [
        name
        for name in telling_in_view(file)
        if name not in own
        and (name in namesakes or by_place(name, own, ()))
        and (name in namesakes or is_number(arrays[name].type) or names_a_kind_of_output(name))
    ]
    notes = [f'Labelers no longer see {listed(beside)}, beside "{own[0]}".'] * bool(beside)
    _hide(file, [*own, *beside], notes)


def _hide(file: StudyFile, hidden: Collection[str], notes: Sequence[str]) -> None:
    """A record goes on being shown, without its hidden fields."""
    roles, fields = file.settings.roles, _sample(file)[1]
    show = tuple(dict.fromkeys(shown_without(roles.show, fields, {*hidden}, file.settings.pool_id)))
    # A path leads into a row's record, but not through a group's list of them.
    for record in fields.keys() & file.label_type.member_columns:
        for name in fields[record]:
            if name in show and name not in file.column_names:
                [field] = typed_fields(pool_column(file, record), [name[len(record) + 1 :]], ".")
                write_member_column(file, name, field.combine_chunks())
    settings = replace(file.settings, roles=replace(roles, show=show))
    write_settings(file.database, replace(settings, notes=(*settings.notes, *notes)))


def _sample(study: StudyRows) -> tuple[dict[str, Column], dict[str, list[str]], Ints]:
    """Some of the pool's rows: their columns, each shown record's fields, and each row's group."""
    roles, inside = study.settings.roles, np.flatnonzero(~study.is_outside())
    outputs = (n for m in roles.models for n in (m.prediction, m.score, m.rank, *m.proba[:1]))
    names = dict.fromkeys(filter(None, [*roles.show, *outputs, roles.hint]))
    rows = inside[evenly(len(inside), _SAMPLE_ROWS)].tolist()
    sizes = sizes_of(study, rows)
    n_whole = int(np.searchsorted(np.cumsum(sizes), _SAMPLE_ROWS)) + 1
    table = pool_rows(study, rows[:n_whole], list(names))
    arrays = dict(zip(table.column_names, table.columns, strict=True))
    group = np.repeat(np.arange(len(rows)), sizes)[: len(table)]
    return arrays, add_fields(arrays, roles.show, "."), group
