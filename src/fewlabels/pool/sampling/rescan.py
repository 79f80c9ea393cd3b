"""Reading a whole pool again, to count and sample the strata that a method has learned."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fewlabels.pool.sampling.gather import Rows, smallest_hashes
from fewlabels.pool.sampling.later_rows import RowShape
from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Scanner
from fewlabels.records import Ints

_CHUNK_BYTES = 32 << 20  # more than a batch, since features are dear to set up


@dataclass(frozen=True)
class Rescan:
    shape: RowShape
    strata_of: Callable[[pa.Table], Ints]
    wanted: Ints  # rows of each stratum
    certain: Ints  # positions of the rows that are in no count
    seed: int

    def run(self, pool: Pool) -> tuple[Rows, Ints]:
        """A uniform sample of each stratum, and the strata's exact sizes."""
        id_ = [name for name in [self.shape.roles.id] if name in pool.schema.names]
        schema = pool.select([*id_, *self.shape.to_read()])
        n_rows = math.ceil(_CHUNK_BYTES / pool.row_bytes(schema))
        return Scanner().fold(
            self._scan, self._merged, self._none, pool, schema, "Counting", n_rows
        )

    def _scan(self, table: pa.Table, part: Part, first: int) -> tuple[Rows, Ints]:
        positions = part.start + first + np.arange(table.num_rows)
        if self.shape.roles.id not in table.column_names:
            table = table.append_column(self.shape.roles.id, pa.array(positions))
        table, _ = replace(self.shape, decimal=part.decimal).apply(table)
        rows = Rows(table, positions, self.strata_of(table))
        rows = rows.where(~np.isin(positions, self.certain))
        return self._thinned(rows), np.bincount(rows.stratum, minlength=len(self.wanted))

    def _none(self) -> tuple[Rows, Ints]:
        return Rows.none(self.shape.like), np.zeros_like(self.wanted)

    def _merged(self, a: tuple[Rows, Ints], b: tuple[Rows, Ints]) -> tuple[Rows, Ints]:
        return self._thinned(Rows.joined([a[0], b[0]])), a[1] + b[1]

    def _thinned(self, rows: Rows) -> Rows:
        return smallest_hashes(rows, self.wanted, self.certain[:0], self.seed)
