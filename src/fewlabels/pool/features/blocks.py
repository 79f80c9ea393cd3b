"""Groups of features as they were fitted. Each can be read off any table.

They are computed for a few rows at a time, which bounds the memory.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.records import Ints
from fewlabels.values.columns import Column, ColumnOf, compact_numbers

Matrix = NDArray[np.float32]
Reader = Callable[[Ints | slice], Matrix]  # (rows, features)

SAMPLE_ROWS = 20_000
_CHUNK_CELLS = 1 << 21
_SAMPLE_CELLS = 1 << 23
_EMBEDDING_VARIANCE = 32  # an embedding weighs as much as this many plain columns at most


class Block(NamedTuple):
    names: tuple[str, ...]
    reader: Callable[[ColumnOf], Reader]


def evenly(n_rows: int, most: int = SAMPLE_ROWS) -> Ints:
    """Rows from all over, and in no rhythm that the rows' order could share."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def thinned(sample: Ints, width: int) -> Ints:
    return sample[evenly(len(sample), max(_SAMPLE_CELLS // width, 500))]


def joined(blocks: Sequence[Block]) -> Block:
    def reader(column: ColumnOf) -> Reader:
        readers = [block.reader(column) for block in blocks if block.names]
        return lambda rows: np.hstack([read(rows) for read in readers])

    return Block(tuple(name for block in blocks for name in block.names), reader)


def side_by_side(names: Sequence[str]) -> Block:
    """Columns of numbers, as they are."""

    def reader(column: ColumnOf) -> Reader:
        arrays = [compact_numbers(column(name)) for name in names]
        return lambda rows: np.array([array[rows] for array in arrays], np.float32).T

    return Block(tuple(names), reader)


def list_items(name: str, column: ColumnOf, sample: Ints) -> Block:
    """The numbers in a column of lists. A list of another length counts as missing."""
    width = usual_length(column(name), sample)

    def reader(column: ColumnOf) -> Reader:
        lengths = pc.list_value_length(column(name)).fill_null(0).to_numpy()
        flat, starts = compact_numbers(pc.list_flatten(column(name))), np.cumsum(lengths) - lengths
        if len(flat) < width:  # no list is whole
            flat = np.zeros(width)
        windows = np.lib.stride_tricks.sliding_window_view(flat, width)

        def read(rows: Ints | slice) -> Matrix:
            whole = lengths[rows] == width
            values = windows[np.where(whole, starts[rows], 0)].astype(np.float32, copy=False)
            values[~whole] = np.nan
            return np.asarray(values)

        return read

    return Block(tuple(f"{name}[{i}]" for i in range(width)), reader)


def usual_length(lists: Column, rows: Ints | slice) -> int:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()[rows]
    return int(np.bincount(lengths, lengths > 0).argmax())


def embedding(raw: Block, column: ColumnOf, sample: Ints) -> Block:
    """Another block, centred, and with one scale for all its components."""
    if not raw.names:
        return raw
    seen = raw.reader(column)(thinned(sample, len(raw.names)))
    known = np.isfinite(seen)
    counts = np.maximum(known.sum(axis=0), 1)
    mean = (np.where(known, seen, 0).sum(axis=0, dtype=np.float64) / counts).astype(np.float32)
    lengths = np.square(np.where(known, seen - mean, 0), dtype=np.float64).sum(axis=1)
    variance = np.minimum(lengths, np.quantile(lengths, 0.99) or np.inf).mean()
    if not variance > 0:
        return joined([])
    weight = min(len(raw.names), _EMBEDDING_VARIANCE)
    scale, bound = np.float32(np.sqrt(weight / variance)), np.float32(3 * np.sqrt(weight))

    def scaled(given: Matrix) -> Matrix:
        values: Matrix = np.clip((given - mean) * scale, -bound, bound)
        values[np.isnan(values)] = 0
        return values

    def reader(column: ColumnOf) -> Reader:
        read = raw.reader(column)
        return lambda rows: scaled(read(rows))

    return Block(raw.names, reader)


def narrowed(wide: Block, width: int, column: ColumnOf, sample: Ints) -> Block:
    """The principal components of a block that is wider than this."""
    if len(wide.names) <= width:
        return wide
    directions = leading_directions(wide.reader(column)(thinned(sample, len(wide.names))), width)
    stems = {re.split(r"[=:\[]|[0-9]+$", name)[0] for name in wide.names}
    stem = stems.pop() if len(stems) == 1 else "columns"
    step = max(_CHUNK_CELLS // len(directions), 256)

    def pieces(rows: Ints | slice) -> Sequence[Ints | slice]:
        if not isinstance(rows, slice):
            return [rows]
        return [slice(i, min(i + step, rows.stop)) for i in range(rows.start, rows.stop, step)]

    def reader(column: ColumnOf) -> Reader:
        read = wide.reader(column)
        return lambda rows: np.vstack([read(piece) @ directions for piece in pieces(rows)])

    return Block(tuple(f"{stem}: component {i + 1}" for i in range(directions.shape[1])), reader)


def leading_directions(matrix: Any, n_directions: int) -> Matrix:
    """(features, directions), by a randomised SVD (Halko, Martinsson and Tropp, 2011).

    The matrix may be sparse. scikit-learn has this too, but takes longer to import than this runs.
    """
    size = min(n_directions + 8, *matrix.shape)
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], size), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    projected = matrix @ basis
    rotation = np.linalg.eigh(projected.T @ projected)[1][:, ::-1]
    directions = basis @ rotation[:, :n_directions]
    largest = np.abs(directions).argmax(axis=0)
    return np.asarray(directions * np.sign(directions[largest, np.arange(len(largest))]))
