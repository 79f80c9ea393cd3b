"""Reading a pool again, for rows that its frame lacks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ScanOrigin
from fewlabels.pool.request import FoundRows
from fewlabels.pool.sampling.conform import conform
from fewlabels.pool.sampling.first_frame import in_pool_order, positions_of
from fewlabels.pool.sampling.frame_table import refuse_duplicates
from fewlabels.pool.sampling.gather import Gatherer
from fewlabels.pool.sampling.origin import check_unchanged, open_again
from fewlabels.pool.sampling.strata import Strata
from fewlabels.pool.sampling.survey import Keys, Surveyor
from fewlabels.pool.sources.parts import Part
from fewlabels.pool.sources.scan import Batches, Scanner
from fewlabels.questions.base import LabelType
from fewlabels.records import Roles
from fewlabels.values.columns import CellError, convert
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
) -> FoundRows:
    """Reads the pool again for the rows with these ids."""
    keys = Keys.of(origin.keys, label_type)
    pool = open_again(source, origin, like.names, label_type.classes)
    sought, scanner = texts(ids).to_pylist(), Scanner()
    pool, survey, signatures = Surveyor(keys, sought).survey(pool, scanner)
    check_unchanged(origin, pool, signatures)
    positions = positions_of(sought, keys, survey)
    if not len(positions):
        return FoundRows(like.empty_table(), positions, positions.astype(np.int32))
    if origin.model_was_run:
        raise FewlabelsError(
            f"{pool.place(positions[0])}: this row is not in the frame, so the model was never "
            "run on it. Give such seed labels to create_study with labels=."
        )
    lookup = Strata.from_json(origin.strata).lookup() if origin.strata else None
    n_strata = sum(len(cuts) + 1 for _, cuts in origin.strata or [("", [])])
    gatherer = Gatherer(keys, lookup, np.zeros(n_strata), positions, 0, ())
    rows = gatherer.gather(pool, in_pool_order(pool, [*like.names, *keys.names()]), scanner)
    if absent := [m.prediction for m in roles.models[1:] if m.prediction not in pool.schema.names]:
        raise FewlabelsError(
            f"{pool.place(positions[0])}: this row is not in the frame, so the added model "
            f'"{absent[0]}" has no prediction for it. Add such seed labels before adding a model.'
        )
    table = rows.table if keys.id else rows.table.append_column(roles.id, pa.array(positions))
    refuse_duplicates(table[roles.id], positions, pool)
    try:
        table = conform(table, roles, label_type, like, pool.parts[0].decimal)
    except CellError as error:
        raise error.at(pool.place(positions[error.index])) from None
    return FoundRows(table, positions, rows.stratum.astype(np.int32))


def count_values(
    source: Any, origin: ScanOrigin, label_type: LabelType, name: str, kind: pa.DataType
) -> Counter[str]:
    """Reads the pool again, for how many rows have each value of a column, as text of this type."""
    pool, scanner = open_again(source, origin, [name], label_type.classes), Scanner()
    pool, _, signatures = Surveyor(Keys.of(origin.keys, label_type), []).survey(pool, scanner)
    check_unchanged(origin, pool, signatures)

    def count(part: Part, batches: Batches) -> Counter[str]:
        counts: Counter[str] = Counter()
        for _, batch in batches:
            found = texts(convert(batch[0], kind, part.decimal)).value_counts()
            counts.update({one["values"]: one["counts"] for one in found.to_pylist()})
            if len(counts) > _MOST_STRATA:
                raise FewlabelsError(
                    f'{part.name}: "{name}" has over {_MOST_STRATA:,} values, too many for strata.'
                )
        return counts

    schema = pool.select([pool.need(name, "stratum")])
    return sum(scanner.map(count, pool, schema, "Counting"), Counter())
