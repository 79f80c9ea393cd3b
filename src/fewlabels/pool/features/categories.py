"""Features of a column with a few values that recur."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.features.blocks import Block, Matrix, Reader
from fewlabels.pool.features.numbers import Numbers
from fewlabels.records import Floats, Ints
from fewlabels.values.columns import ColumnOf, distinct
from fewlabels.values.text import as_text

_MAX_CATEGORIES = 24


def category_blocks(name: str, column: ColumnOf, sample: Ints) -> list[Block]:
    values, index = distinct(column(name).cast(pa.string()))
    counts = np.bincount(index[sample], minlength=len(values))
    common = np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]
    common = common[(counts[common] >= max(2, len(sample) / 1000)) & (counts[common] < len(sample))]
    shares = (counts[common] / len(sample)).astype(np.float32)
    if len(common) == 2 and counts[common].sum() == len(sample):  # one says it all
        common, shares = common[1:], shares[1:]
    blocks: list[Block] = [Indicators(name, tuple(values.take(common).to_pylist()), shares)]
    if np.count_nonzero(counts) > _MAX_CATEGORIES:
        # Once in the sample is as good as never: a row must not count as evidence of itself.
        recurring = tuple(values.filter(counts > 1).to_pylist())
        frequency = Frequency(name, recurring, counts[counts > 1])
        blocks.append(Numbers.fit({f"{name}: frequency": frequency}, column, sample))
    return blocks


def _index_among(values: pa.ChunkedArray, known: tuple[str | None, ...]) -> Ints:
    """`len(known)` for any other value."""
    index = pc.index_in(values.cast(pa.string()), pa.array(known, pa.string()))
    return np.asarray(index.fill_null(len(known)))


@dataclass(frozen=True)
class Indicators:
    column: str
    common: tuple[str | None, ...]
    shares: Matrix

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.column}={as_text(value) or '(missing)'}" for value in self.common)

    def reader(self, column: ColumnOf) -> Reader:
        index = _index_among(column(self.column), self.common)
        return lambda rows: (index[rows, None] == np.arange(len(self.common))) - self.shares


@dataclass(frozen=True)
class Frequency:
    column: str
    recurring: tuple[str | None, ...]
    counts: Ints

    def values(self, column: ColumnOf) -> Floats:
        index = _index_among(column(self.column), self.recurring)
        return np.asarray(np.log(np.append(self.counts, 1))[index])
