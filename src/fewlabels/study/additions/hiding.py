"""Keeping labelers blind when what they see was chosen before a model, or before this pool."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fewlabels.pool.features.blocks import evenly
from fewlabels.pool.roles.groups import TELLS_RANK, follows_rank
from fewlabels.pool.roles.records import add_fields
from fewlabels.pool.roles.visible import hiding_notes, opened_fields, shown_without, telling_columns
from fewlabels.records import Ints
from fewlabels.snapshot.members import pool_column, pool_rows, sizes_of
from fewlabels.snapshot.rows import StudyRows
from fewlabels.store.settings import write_settings
from fewlabels.study.additions.group_models import write_member_column
from fewlabels.study.file import StudyFile
from fewlabels.values.columns import Column, to_numbers
from fewlabels.values.paths import typed_fields

_SAMPLE_ROWS = 2_000


def giveaways_in_view(study: StudyRows) -> dict[str, str]:
    """What labelers see that would tell them an output or a rank, and why it would."""
    roles = study.settings.roles
    arrays, fields, group = _sample(study)
    reasons = telling_columns(pa.table(arrays), roles, fields)
    ranks = {model.rank: to_numbers(arrays[model.rank]) for model in roles.models if model.rank}
    for name in opened_fields(roles.show, fields):
        if name in ranks or follows_rank(arrays[name], group, ranks.values()):
            reasons[name] = TELLS_RANK
    return {
        name: why for name, why in reasons.items() if name not in study.label_type.shown_columns
    }


def hide(file: StudyFile, hidden: Collection[str], notes: Sequence[str]) -> None:
    """Call in a transaction. A record goes on being shown, without its hidden fields."""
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


def hide_what_has_changed(file: StudyFile, earlier: StudyRows) -> None:
    """What the earlier study showed although it told an output was its owner's choice."""
    chosen = giveaways_in_view(earlier)
    reasons = {name: why for name, why in giveaways_in_view(file).items() if name not in chosen}
    hide(file, reasons, hiding_notes(reasons))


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
