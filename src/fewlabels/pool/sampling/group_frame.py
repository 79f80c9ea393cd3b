"""A frame whose rows are groups of the pool's rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import PoolRequest, PoolSample
from fewlabels.pool.roles.groups import Grouping, check_places, checked_ranks
from fewlabels.pool.sources.parts import Pool
from fewlabels.pool.sources.scan import row_hashes
from fewlabels.questions.lists.groups import Groups
from fewlabels.records import CERTAIN, Bools, Frame, ModelColumns, Roles
from fewlabels.values.columns import CellError, is_number, placing
from fewlabels.values.text import find_name


def with_group_columns(pool: Pool, request: PoolRequest) -> PoolRequest:
    """With the group and the ranks by their real names, among the columns to carry."""
    if request.group is None:
        return request
    request.label_type.refuse_lists("A study of groups", "Leave out group= (--group).")
    group = pool.need(request.group, "group")
    ranks = [pool.need(name, "rank") for name in request.ranks]
    if group in (pool.find(request.id or "id"), *ranks):
        raise FewlabelsError(
            f'{pool.name}: "{group}" is the group and has another role too. Name the column that '
            "a group's rows share, such as the query's id, with group= (--group)."
        )
    score = pool.find(request.score or "score") if ranks else None
    keep = [*request.keep, group, *ranks, *filter(None, [score])]
    return replace(request, group=group, ranks=ranks, keep=keep)


def as_groups(
    rows: PoolSample,
    request: PoolRequest,
    n_groups: int,
    certain: Bools,
    place: Callable[[int], str],
) -> PoolSample:
    """`rows` has every row of some groups. Those with a `certain` row stand for themselves."""
    table, roles, group = rows.table, rows.roles, str(request.group)
    # The pool's order may tell a rank. With no rank it may matter, as a conversation's turns do.
    order = row_hashes(rows.positions, request.rng + 1) if request.ranks else rows.positions
    grouping = Grouping.by(table[group], order)
    with placing(lambda row: place(int(rows.positions[row]))):
        for name in request.ranks:
            ranks = checked_ranks(table[name], name, request.decimal)
            check_places(ranks, grouping.group, name)
            table = table.set_column(
                table.column_names.index(name), name, pa.array(ranks.astype(np.int64))
            )
        if roles.weight and (odd := grouping.first_odd_row(table[roles.weight])) is not None:
            problem = f'the weight in "{roles.weight}" differs from that of its group\'s first row.'
            raise CellError(odd, f"{problem} Give each group one weight.")

    roles = replace(roles, models=_models(table, roles, request))
    outputs = set(roles.outputs)
    varying = [
        name
        for name in table.column_names
        if name in (roles.id, *outputs)
        or (name != group and grouping.first_odd_row(table[name]) is not None)
    ]
    ids = roles.id
    roles = replace(
        roles,
        id=group,
        features=tuple(name for name in roles.features if name not in (group, *varying)),
        show=tuple(name for name in roles.show if name != group),
        keep=tuple(name for name in roles.keep if name not in (group, *outputs)),
    )
    is_certain = np.bincount(grouping.group, certain) > 0
    stratum = np.where(is_certain, CERTAIN, 0).astype(np.int32)
    notes = [
        f'Each "{group}" is drawn and labeled whole, so counts of rows and of labels are of groups.'
    ]
    return replace(
        rows,
        table=grouping.gather(table, varying),
        positions=rows.positions[grouping.firsts],
        frame=Frame.from_strata(stratum, np.array([n_groups - is_certain.sum()])),
        roles=roles,
        label_type=Groups.of(rows.label_type, ids, varying),
        notes=(*rows.notes, *notes),
    )


def _models(table: pa.Table, roles: Roles, request: PoolRequest) -> tuple[ModelColumns, ...]:
    """Ranks go with the predictions in their order. A rank that is left over is a model too."""
    models = list(roles.models)
    for number, rank in enumerate(request.ranks):
        if number < len(roles.models):
            models[number] = replace(models[number], rank=rank)
        else:
            score = None if number else find_name(request.score or "score", table.column_names)
            score = score if score and is_number(table[score].type) else None
            models.append(ModelColumns(rank, score, "margin" if score else None, rank=rank))
    return tuple(models)
