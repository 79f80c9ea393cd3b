"""Reading a pool again, for rows that its frame lacks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ScanOrigin
from fewlabels.pool.sampling.conform import conform
from fewlabels.pool.sampling.first_frame import in_pool_order, positions_of
from fewlabels.pool.sampling.frame_table import refuse_duplicates
from fewlabels.pool.sampling.gather import Gatherer, Rows
from fewlabels.pool.sampling.origin import reopen_pool
from fewlabels.pool.sampling.strata import Strata
from fewlabels.pool.sampling.survey import Keys
from fewlabels.pool.sources.parts import Part
from fewlabels.pool.sources.scan import Scanner
from fewlabels.questions.base import LabelType
from fewlabels.records import Roles
from fewlabels.values.columns import convert, counted_texts, distinct, placing
from fewlabels.values.text import texts

_MOST_STRATA = 100_000


def find_rows(
    source: Any,
    origin: ScanOrigin,
    roles: Roles,
    label_type: LabelType,
    ids: Sequence[Any],
    *,
    like: pa.Schema,
) -> Rows:
    """Reads the pool again for the rows with these ids."""
    keys, sought = Keys.of(origin.keys, label_type), texts(ids).to_pylist()
    pool, survey = reopen_pool(source, origin, like.names, label_type, sought)
    if not len(positions := positions_of(sought, keys, survey)):
        return Rows.none(like)
    if origin.model_was_run:
        raise FewlabelsError(
            f"{pool.place(positions[0])}: this row is not in the frame, so the model was never "
            "run on it. Give such seed labels to create_study with labels=."
        )
    lookup = Strata(dict(origin.strata)).lookup() if origin.strata else None
    n_strata = sum(len(cuts) + 1 for _, cuts in origin.strata or [("", [])])
    gatherer = Gatherer(keys, lookup, np.zeros(n_strata), positions, 0, ())
    rows = gatherer.gather(pool, in_pool_order(pool, [*like.names, *keys.names()]), Scanner())
    if absent := [m.prediction for m in roles.models[1:] if m.prediction not in pool.schema.names]:
        raise FewlabelsError(
            f"{pool.place(positions[0])}: this row is not in the frame, so the added model "
            f'"{absent[0]}" has no prediction for it. Add such seed labels before adding a model.'
        )
    table = rows.table if keys.id else rows.table.append_column(roles.id, pa.array(positions))
    refuse_duplicates(table[roles.id], positions, pool)
    with placing(lambda row: pool.place(positions[row])):
        return replace(rows, table=conform(table, roles, label_type, like, pool.parts[0].decimal))


def count_values(
    source: Any, origin: ScanOrigin, label_type: LabelType, name: str, kind: pa.DataType
) -> Counter[str]:
    """Reads the pool again, for how many rows have each value of a column, as text of this type."""
    pool, _ = reopen_pool(source, origin, [name], label_type)

    def count(batch: pa.RecordBatch, part: Part, first: int) -> Counter[str]:
        return counted_texts(*distinct(convert(batch[0], kind, part.decimal)))

    def merge(some: Counter[str], more: Counter[str]) -> Counter[str]:
        if len(counts := some + more) > _MOST_STRATA:
            raise FewlabelsError(
                f'{pool.name}: "{name}" has over {_MOST_STRATA:,} values, too many for strata.'
            )
        return counts

    schema = pool.select([pool.need(name, "stratum")])
    return Scanner().fold(count, merge, Counter, pool, schema, "Counting")
