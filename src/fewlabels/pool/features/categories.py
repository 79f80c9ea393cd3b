"""Features of a column with a few values that recur."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.features.blocks import Block, Reader
from fewlabels.pool.features.numbers import standardised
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
    commonest = values.take(common)

    def indicators(column: ColumnOf) -> Reader:
        index = _index_among(column(name), commonest)
        return lambda rows: (index[rows, None] == np.arange(len(commonest))) - shares

    names = tuple(f"{name}={as_text(value) or '(missing)'}" for value in commonest)
    if np.count_nonzero(counts) <= _MAX_CATEGORIES:
        return [Block(names, indicators)]
    # Once in the sample is as good as never: a row must not count as evidence of itself.
    recurring, logs = values.filter(counts > 1), np.log(np.append(counts[counts > 1], 1))

    def frequency(column: ColumnOf) -> Floats:
        return np.asarray(logs[_index_among(column(name), recurring)])

    return [
        Block(names, indicators),
        standardised({f"{name}: frequency": frequency}, column, sample),
    ]


def _index_among(values: pa.ChunkedArray, known: pa.Array) -> Ints:
    """`len(known)` for any other value."""
    return np.asarray(pc.index_in(values.cast(pa.string()), known).fill_null(len(known)))
