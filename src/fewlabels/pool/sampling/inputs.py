"""What becomes of a pool's columns that have no role: features, shown columns, or neither."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.pool.features.blocks import evenly
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.roles.finding import Columns
from fewlabels.pool.roles.visible import PANDAS_INDEX, SAMPLE_ROWS, Rule, refuse_shown_systems
from fewlabels.questions.base import LabelType
from fewlabels.records import Ints
from fewlabels.values.columns import Column, distinct, is_number
from fewlabels.values.credentials import MASK, holds_credentials, masked
from fewlabels.values.text import find_name, listed, snake_case


def without_secret_columns(
    arrays: dict[str, Column], columns: Columns, request: PoolRequest, place: str
) -> tuple[Columns, list[str]]:
    """Takes those that are named like a credential out of `arrays` too."""
    spared = _kept_as_given(columns, request)
    secret = [n for n, one in arrays.items() if n not in spared and holds_credentials(n, one.type)]
    named = {
        *(columns.features or ()),
        *(columns.show or ()),
        *columns.keep,
        *columns.columns_with(),
    }
    for name in secret:
        if name in named:
            raise FewlabelsError(
                f'{place}: "{name}" is named like a credential, which a study never stores. Leave '
                "it out. If it holds something else, give it another name in the pool."
            )
        del arrays[name]
    notes = [f"Left out, as named like a credential: {listed(secret)}."] * bool(secret)
    return replace(columns, others=tuple(n for n in columns.others if n not in secret)), notes


def mask_credentials(
    arrays: dict[str, Column], columns: Columns, request: PoolRequest
) -> list[str]:
    """Those within the cells of `arrays`."""
    spared = _kept_as_given(columns, request)
    new = {name: masked(column) for name, column in arrays.items() if name not in spared}
    changed = [name for name, column in new.items() if column is not arrays[name]]
    arrays |= new
    return [f"Credentials in {listed(changed)} are stored as {MASK}."] * bool(changed)


def _kept_as_given(columns: Columns, request: PoolRequest) -> set[str | None]:
    return {columns.id, request.group, *columns.outputs, *request.label_type.shown_columns}


def choose_inputs(
    table: pa.Table,
    columns: Columns,
    fields: Mapping[str, Sequence[str]],
    label_type: LabelType,
    request: PoolRequest,
    place: str,
) -> tuple[tuple[str, ...], tuple[str, ...], list[str]]:
    """The features, the shown columns, and what the user should hear about them."""
    rule = _rule(table, columns, fields, label_type, request)
    others = [name for name in columns.others if name in rule.sample]
    taken = {columns.id, *columns.columns_with(is_input=False), *columns.outputs}
    plain = [name for name in rule.opened(others) if name not in taken]
    truth = rule.true_labels(plain)
    unused = {*truth, *(name for name in plain if snake_case(name) == PANDAS_INDEX)}
    unused |= {name for name in plain if holds_credentials(name, rule.sample[name].type)}
    # A model is run on later rows' features as it was on these, so its records stay whole.
    opens, features = request.model is None, columns.features
    if features is None:
        features = tuple(name for name in (plain if opens else others) if name not in unused)
    elif opens:
        features = tuple(rule.opened(features))

    show, notes = columns.show, list[str]()
    if show is None or request.chosen is not None:
        choice = rule.choose(others if show is None else show, request.chosen or ())
        choice.require_clear(place, "--show")
        show, notes = choice.show, choice.notes()
    refuse_shown_systems(show, columns.system)
    for name in truth:
        notes.append(
            f'Column "{name}" looks like the true label'
            + ", and labelers see it" * (name in rule.opened(show))
            + ". If it is the label, give its known values as seed labels."
        )
    return features, show, notes


def _rule(
    table: pa.Table,
    columns: Columns,
    fields: Mapping[str, Sequence[str]],
    label_type: LabelType,
    request: PoolRequest,
) -> Rule:
    rows, score = evenly(table.num_rows, SAMPLE_ROWS), None
    group: Ints = rows[:0]
    if request.ranks:  # which tell something only among all of a group's rows
        score = find_name(request.score or "score", table.column_names)
        group = distinct(table[request.group])[1]
        rows = np.argsort(group, kind="stable")[:SAMPLE_ROWS]
        group = group[rows]
    sample = table.take(rows)
    arrays = dict(zip(sample.column_names, sample.columns, strict=True))
    outputs = [
        *columns.outputs,
        *request.ranks,
        score if score and is_number(table[score].type) else "",
    ]
    return Rule(
        arrays,
        fields,
        label_type,
        columns.id or "id",
        [name for name in dict.fromkeys(outputs) if name in arrays],
        has_judge=bool(columns.judges) or columns.has_foreign_judge,
        pair=columns.pair,
        system=columns.system,
        aim_by=[find_name(name, table.column_names) or name for name in request.aim_by],
        ranks=request.ranks,
        group=group,
    )
