"""What only a look at every added row can tell: an id that is taken, and a value that is rare."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from operator import ior
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Scanner
from fewlabels.values.columns import CellError, Column
from fewlabels.values.nested import is_nested
from fewlabels.values.text import is_text, quoted, texts

MOST_VALUES = 100  # a column with more is taken to have some that the kept rows lack
IDS_AT_ONCE = 1 << 21  # the known ids are hashed anew each time
_DATE = len("2000-01-01")


def refuse_known(ids: Column, known: Column, name: str) -> None:
    if pa.types.is_integer(known.type) and ids.type == known.type:
        low, high = pc.min_max(ids).values()
        known = known.filter(pc.and_(pc.greater_equal(known, low), pc.less_equal(known, high)))
    else:
        ids, known = texts(ids), texts(known)
    if len(known) and (row := pc.index(pc.is_in(ids, known), True).as_py()) >= 0:
        raise CellError(
            row,
            f"the study already has a row whose {name} is {quoted(ids[row])}. Give only the new "
            f"rows, each with a new {name}.",
        )


def complete_columns(
    pool: Pool, kept: pa.Table, known: Mapping[str, Column], scanner: Scanner
) -> list[str]:
    """Those of which the `kept` rows have every value, or every day. Refuses a `known` id."""
    plain = (f for f in kept.schema if f.name in pool.schema.names and not is_nested(f.type))
    is_time = {field.name: pa.types.is_timestamp(field.type) for field in plain}
    counts = {name: len(_values(kept[name], is_time[name])) for name in is_time}
    few = [name for name in counts if counts[name] <= MOST_VALUES]

    def look(rows: pa.Table, part: Part, first: int) -> set[tuple[str, str]]:
        for name, ids in known.items():
            refuse_known(rows[name], ids, name)
        return {(name, value) for name in few for value in _values(rows[name], is_time[name])}

    if not (schema := pool.select([*known, *few])):
        return []
    values = scanner.fold(look, ior, set, pool, schema, "Checking", IDS_AT_ONCE)
    n_values = Counter(name for name, _ in values)
    return [name for name in few if n_values[name] == counts[name]]


def _values(column: Column, is_time: bool) -> list[Any]:
    if is_time and is_text(column.type):
        column = pc.utf8_slice_codeunits(column, 0, _DATE)
    elif is_time:
        column = column.cast(pa.date32())
    return list(texts(column.unique()[: MOST_VALUES + 1]).to_pylist())
