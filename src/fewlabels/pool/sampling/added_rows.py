"""What only a look at every added row can tell: an id that is taken, and a value that is rare."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Batches, Scanner
from fewlabels.values.columns import Column
from fewlabels.values.nested import is_nested
from fewlabels.values.text import is_text, quoted, texts

MOST_VALUES = 100  # a column with more is taken to have some that the kept rows lack
IDS_AT_ONCE = 1 << 21
_DATE = len("2000-01-01")


def refuse_known(ids: Column, known: Column, name: str, place: Any) -> None:
    """`place` says where a row of `ids` is."""
    if pa.types.is_integer(known.type) and ids.type == known.type:
        low, high = pc.min_max(ids).values()
        known = known.filter(pc.and_(pc.greater_equal(known, low), pc.less_equal(known, high)))
    else:
        ids, known = texts(ids), texts(known)
    if len(known) and (row := pc.index(pc.is_in(ids, known), True).as_py()) >= 0:
        raise FewlabelsError(
            f"{place(row)}: the study already has a row whose {name} is {quoted(ids[row])}. Give "
            f"only the new rows, each with a new {name}."
        )


@dataclass(frozen=True)
class _Look:
    known: Mapping[str, Column]  # the study's ids, by their columns
    few: Mapping[str, bool]  # columns to count the values of, and whether they hold times

    def __call__(self, part: Part, batches: Batches) -> dict[str, set[Any]]:
        values: dict[str, set[Any]] = {name: set() for name in self.few}
        for first, table in _joined(batches):
            for name, known in self.known.items():
                refuse_known(table[name], known, name, lambda row, at=first: part.place(at + row))
            for name, is_time in self.few.items():
                values[name] |= set(_values(table[name], is_time))
        return values


def complete_columns(
    pool: Pool, kept: pa.Table, known: Mapping[str, Column], scanner: Scanner
) -> list[str]:
    """Those of which the `kept` rows have every value, or every day. Refuses a `known` id."""
    few, counts = {}, {}
    for field in kept.schema:
        if field.name in pool.schema.names and not is_nested(field.type):
            is_time = pa.types.is_timestamp(field.type)
            if (count := len(_values(kept[field.name], is_time))) <= MOST_VALUES:
                few[field.name], counts[field.name] = is_time, count
    if not (few or known):
        return []
    found = list(scanner.map(_Look(known, few), pool, pool.select([*known, *few]), "Checking"))
    return [name for name in few if len(set().union(*(f[name] for f in found))) == counts[name]]


def _values(column: Column, is_time: bool) -> list[Any]:
    if is_time and is_text(column.type):
        column = pc.utf8_slice_codeunits(column, 0, _DATE)
    elif is_time:
        column = column.cast(pa.date32())
    return list(texts(column.unique()[: MOST_VALUES + 1]).to_pylist())


def _joined(batches: Batches) -> Iterator[tuple[int, pa.Table]]:
    """Larger than batches, since the known ids are hashed anew for each."""
    first, held = 0, []
    for start, batch in batches:
        held.append(batch)
        if (end := start + batch.num_rows) - first >= IDS_AT_ONCE:
            yield first, pa.Table.from_batches(held)
            first, held = end, []
    if held:
        yield first, pa.Table.from_batches(held)
