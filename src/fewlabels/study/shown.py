"""What an existing study shows to labelers: screening it again, and the owner's own choice."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.pool.features.blocks import evenly
from fewlabels.pool.roles.records import add_fields
from fewlabels.pool.roles.visible import SAMPLE_ROWS, Choice, Rule, refuse_shown_systems
from fewlabels.snapshot.columns import study_column
from fewlabels.snapshot.members import pool_rows, sizes_of
from fewlabels.snapshot.rows import StudyRows
from fewlabels.store.settings import write_settings
from fewlabels.study.file import StudyFile
from fewlabels.study.repeats import keeping_repeats
from fewlabels.values.arguments import column_names, shell_words
from fewlabels.values.conversation import said_and_done
from fewlabels.values.nested import JSON, is_nested, json_text, python_values
from fewlabels.values.paths import split_path, typed_fields
from fewlabels.values.text import is_text

_log = logging.getLogger("fewlabels")


def as_shown(study: StudyRows, rows: Sequence[int], blind: bool = True) -> pa.Table:
    """The id and what a labeler sees; the model's prediction and score only if not `blind`."""
    roles = study.settings.roles
    table = pool_rows(study, rows, [*roles.show, *([] if blind else revealed(study))])
    for index, name in enumerate(table.column_names):
        kind = table[name].type
        if (is_nested(kind) or is_text(kind)) and name not in study.label_type.shown_columns:
            cells = python_values(table[name])
            bare = list(map(said_and_done, cells))
            if any(one is not cell for one, cell in zip(bare, cells, strict=True)):
                table = table.set_column(index, name, _like(bare, kind))
    return table


def revealed(study: StudyRows) -> list[str]:
    """What a labeler who is not blind sees too."""
    mains = (model for one in study.all_settings for model in one.roles.models[:1])
    return [name for main in mains for name in (main.prediction, main.score) if name]


def _like(cells: list[Any], kind: pa.DataType) -> pa.Array:
    if kind != JSON:  # records lose fields, so their type changes
        return pa.array(cells, kind if is_text(kind) else None)
    texts = [None if cell is None else json_text(cell) for cell in cells]
    return pa.ExtensionArray.from_storage(JSON, pa.array(texts, pa.string()))


def shows_outputs(study: StudyRows) -> bool:
    """Whether the owner has listed a model's output among the columns to show."""
    return not set(output_columns(study)).isdisjoint(study.settings.roles.show)


def hides_id(study: StudyRows) -> bool:
    """Labelers who see nothing else of a row need its id, whatever that tells."""
    settings, listed = study.settings, study.label_type.member_columns
    # Not what a group's rows share.
    own = [name for name in settings.roles.show if (name in listed) == (settings.pool_id in listed)]
    return bool(own) and settings.pool_id not in own and _rule(study, ()).id_tells()


def chosen(study: StudyRows) -> list[str]:
    """What labelers see only because the owner said so."""
    show = study.settings.roles.show
    if study.settings.shown_by != "owner" and not shows_outputs(study):
        return []
    return list(_rule(study, show).choose(show).hidden)


def screen(file: StudyFile, only_reads: bool = False) -> None:
    """Call before rows go out. A study from before the rule gets it once."""
    show = file.settings.roles.show
    if file.settings.shown_by is not None or shows_outputs(file):
        return
    if not only_reads or _rule(file, show).choose(show).hidden:
        for note in narrow(file).notes():
            _log.warning("%s", note)


def show(file: StudyFile, columns: str | Sequence[str] | None) -> pa.Table:
    """Sets what labelers see, unless `columns` is None, and gives one row as they will see it."""
    if columns is not None:
        roles, stored = file.settings.roles, file.column_names
        names = [name for one in file.all_settings for name in one.label_type.shown_columns]
        for name in column_names(columns, "columns"):
            # A study may have only the fields of a record.
            fields = [one for one in stored if one.startswith(f"{name}.") and name not in stored]
            names += fields or [study_column(file, name)]
        refuse_shown_systems(names, roles.system)
        names = [name for name in names if name != file.settings.group]
        with file.adding(), keeping_repeats(file, "Showing that"):
            _write(file, tuple(dict.fromkeys([*names, *roles.pair])))
            write_settings(file.database, replace(file.settings, shown_by="owner"))
    screen(file)
    return as_shown(file, [0])


def narrow(file: StudyFile, spared: Collection[str] = (), more: Sequence[str] = ()) -> Choice:
    """Stops showing what the rule would not. `more` are outputs beside those of the models."""
    with file.adding():
        before = file.settings
        rule = _rule(file, before.roles.show, more)
        choice = rule.choose(before.roles.show, spared)
        if choice.unclear and before.shown_by == "owner":  # who has answered that question
            choice = rule.choose(before.roles.show, {*spared, *choice.unclear})
        name = shell_words(str(file.database.path or "STUDY"))
        choice.require_clear(name, f"fewlabels show {name}")
        _write(file, (*choice.show, *before.roles.pair))
        notes = (*before.notes, *choice.notes())
        after = replace(file.settings, notes=notes, shown_by=before.shown_by or "rule")
        write_settings(file.database, after)
    return choice


def _write(file: StudyFile, show: tuple[str, ...]) -> None:
    # A path leads into a row's record, but not through a group's list of them.
    for name in (name for name in show if name not in file.column_names):
        record, path = split_path(name, file.column_names) or (name, "")
        if record in file.label_type.member_columns:
            [field] = typed_fields(file.flat(record), [path], ".")
            file.add_column(name, field.combine_chunks())
    settings = file.settings
    write_settings(file.database, replace(settings, roles=replace(settings.roles, show=show)))


def output_columns(study: StudyRows) -> list[str]:
    return list(dict.fromkeys(name for one in study.all_settings for name in one.roles.outputs))


def _rule(study: StudyRows, shown: Sequence[str], more_outputs: Sequence[str] = ()) -> Rule:
    settings, inside = study.settings, np.flatnonzero(~study.is_outside())
    roles, outputs = settings.roles, [*more_outputs, *output_columns(study)]
    rows = inside[evenly(len(inside), SAMPLE_ROWS)].tolist()
    sizes = sizes_of(study, rows)
    n_whole = int(np.searchsorted(np.cumsum(sizes), SAMPLE_ROWS)) + 1
    systems = Rule.systems_among(study.column_names, settings.aimed_columns)
    table = pool_rows(study, rows[:n_whole], [*shown, *outputs, *systems, *roles.system])
    arrays = dict(zip(table.column_names, table.columns, strict=True))
    return Rule(
        arrays,
        add_fields(arrays, shown, "."),
        study.label_type.of_pool_rows,
        settings.pool_id,
        outputs,
        has_judge=any(m.is_judge for one in study.all_settings for m in one.roles.models),
        pair=roles.pair,
        system=roles.system,
        aim_by=settings.aimed_columns,
        ranks=[model.rank for model in roles.models if model.rank],
        group=np.repeat(np.arange(len(rows)), sizes)[: len(table)],
    )
