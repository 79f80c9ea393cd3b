"""The parts of a pool that grew: one for each time that rows were added. The first pool is 0."""

from __future__ import annotations

import json
from typing import NamedTuple

import numpy as np

from fewlabels.records import Frame
from fewlabels.store.blobs import unpack_arrays
from fewlabels.store.database import Database


class PoolPart(NamedTuple):
    first_row: int  # of those that the study kept
    n_rows: int
    first_position: int
    n_pool_rows: int
    n_shown: int  # rows that had gone to labelers when it was added
    start: str  # a digest of its first rows
    signatures: list[str]  # of its files, as in `FileMark`
    complete: list[str]  # the columns of which the kept rows have every value


def count_parts(database: Database) -> int:
    """Beside the first pool."""
    return int(database.recall("SELECT count(*) FROM part")[0][0])


def shown_before_last(database: Database) -> int:
    return int(database.value("SELECT coalesce(max(n_shown), 0) FROM part"))


def read_parts(database: Database, n_rows: int) -> list[PoolPart]:
    query = f"SELECT {', '.join(PoolPart._fields)} FROM part WHERE first_row < ? ORDER BY first_row"
    return [
        PoolPart._make([*numbers, json.loads(signatures), json.loads(complete)])
        for *numbers, signatures, complete in database.query(query, n_rows)
    ]


def write_part(database: Database, part: PoolPart, frame: Frame) -> None:
    """`frame` is of the part's own rows."""
    arrays = {"stratum": frame.stratum.astype(np.int32), "sizes": frame.sizes}
    database.insert("part", *part[:-2], *map(json.dumps, part[-2:]), arrays)


def with_parts(database: Database, frame: Frame, n_stored: int) -> Frame:
    """A frame goes on to the parts that were added after its `n_stored` rows."""
    query = "SELECT first_row, n_rows, arrays FROM part WHERE first_row < ? ORDER BY first_row"
    if not (parts := database.query(query, len(frame.d))):
        return frame
    stratum, d, sizes = frame.stratum.copy(), frame.d.copy(), [frame.sizes]
    number, n_strata = np.zeros(len(d), np.int32), len(frame.sizes)
    for index, (first, n_rows, blob) in enumerate(parts, 1):
        rows = slice(first, first + n_rows)
        number[rows] = index
        if first >= n_stored:
            arrays = unpack_arrays(blob)
            own = Frame.from_strata(arrays["stratum"], arrays["sizes"])
            stratum[rows], d[rows] = own.stratum + n_strata * (own.stratum >= 0), own.d
            sizes.append(own.sizes)
            n_strata += len(own.sizes)
    return Frame(stratum, np.concatenate(sizes), d, frame.sample, number)
