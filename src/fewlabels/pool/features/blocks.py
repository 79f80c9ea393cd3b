"""Groups of features as they were fitted. Each is plain data, and can be read off any table.

They are computed for a few rows at a time, which bounds the memory.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.records import Ints
from fewlabels.values.columns import ColumnOf, compact_numbers

Matrix = NDArray[np.float32]
Reader = Callable[[Ints | slice], Matrix]  # (rows, features)

SAMPLE_ROWS = 20_000
_CHUNK_CELLS = 1 << 21
_SAMPLE_CELLS = 1 << 23
_EMBEDDING_VARIANCE = 32  # an embedding weighs as much as this many plain columns at most


class Block(Protocol):
    @property
    def names(self) -> tuple[str, ...]: ...

    def reader(self, column: ColumnOf) -> Reader: ...


def evenly(n_rows: int, most: int = SAMPLE_ROWS) -> Ints:
    """Rows from all over, and in no rhythm that the rows' order could share."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def thinned(sample: Ints, width: int) -> Ints:
    return sample[evenly(len(sample), max(_SAMPLE_CELLS // width, 500))]


@dataclass(frozen=True)
class Joined:
    blocks: tuple[Block, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for block in self.blocks for name in block.names)

    def reader(self, column: ColumnOf) -> Reader:
        readers = [block.reader(column) for block in self.blocks if block.names]
        return lambda rows: np.hstack([read(rows) for read in readers])


@dataclass(frozen=True)
class SideBySide:
    """Columns of numbers, as they are."""

    names: tuple[str, ...]

    def reader(self, column: ColumnOf) -> Reader:
        arrays = [compact_numbers(column(name)) for name in self.names]
        return lambda rows: np.array([array[rows] for array in arrays], np.float32).T


@dataclass(frozen=True)
class ListItems:
    """The numbers in a column of lists. A list of another length counts as missing."""

    column: str
    width: int

    @classmethod
    def fit(cls, name: str, column: ColumnOf, sample: Ints) -> ListItems:
        lengths = pc.list_value_length(column(name)).fill_null(0).to_numpy()[sample]
        return cls(name, int(np.bincount(lengths, lengths > 0).argmax()))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.column}[{i}]" for i in range(self.width))

    def reader(self, column: ColumnOf) -> Reader:
        lists = column(self.column)
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        flat, starts = compact_numbers(pc.list_flatten(lists)), np.cumsum(lengths) - lengths
        if len(flat) < self.width:  # no list is whole
            flat = np.zeros(self.width)
        windows = np.lib.stride_tricks.sliding_window_view(flat, self.width)

        def read(rows: Ints | slice) -> Matrix:
            whole = lengths[rows] == self.width
            values = windows[np.where(whole, starts[rows], 0)].astype(np.float32, copy=False)
            values[~whole] = np.nan
            return np.asarray(values)

        return read


@dataclass(frozen=True)
class Embedding:
    """Another block, centred, and with one scale for all its components."""

    raw: Block
    mean: Matrix
    scale: np.float32
    bound: np.float32

    @classmethod
    def fit(cls, raw: Block, column: ColumnOf, sample: Ints) -> Block:
        if not raw.names:
            return Joined()
        seen = raw.reader(column)(thinned(sample, len(raw.names)))
        known = np.isfinite(seen)
        counts = np.maximum(known.sum(axis=0), 1)
        mean = (np.where(known, seen, 0).sum(axis=0, dtype=np.float64) / counts).astype(np.float32)
        lengths = np.square(np.where(known, seen - mean, 0), dtype=np.float64).sum(axis=1)
        variance = np.minimum(lengths, np.quantile(lengths, 0.99) or np.inf).mean()
        if not variance > 0:
            return Joined()
        weight = min(len(raw.names), _EMBEDDING_VARIANCE)
        scale, bound = np.float32(np.sqrt(weight / variance)), np.float32(3 * np.sqrt(weight))
        return cls(raw, mean, scale, bound)

    @property
    def names(self) -> tuple[str, ...]:
        return self.raw.names

    def reader(self, column: ColumnOf) -> Reader:
        raw = self.raw.reader(column)

        def read(rows: Ints | slice) -> Matrix:
            values: Matrix = np.clip((raw(rows) - self.mean) * self.scale, -self.bound, self.bound)
            values[np.isnan(values)] = 0
            return values

        return read


@dataclass(frozen=True)
class Narrowed:
    """The principal components of a wider block."""

    wide: Block
    directions: Matrix

    @classmethod
    def fit(cls, block: Block, width: int, column: ColumnOf, sample: Ints) -> Block:
        if len(block.names) <= width:
            return block
        seen = block.reader(column)(thinned(sample, len(block.names)))
        return cls(block, leading_directions(seen, width))

    @property
    def names(self) -> tuple[str, ...]:
        stems = {re.split(r"[=:\[]|[0-9]+$", name)[0] for name in self.wide.names}
        stem = stems.pop() if len(stems) == 1 else "columns"
        return tuple(f"{stem}: component {i + 1}" for i in range(self.directions.shape[1]))

    def reader(self, column: ColumnOf) -> Reader:
        wide, step = self.wide.reader(column), max(_CHUNK_CELLS // len(self.directions), 256)

        def read(rows: Ints | slice) -> Matrix:
            pieces: Sequence[Ints | slice] = [rows]
            if isinstance(rows, slice):
                starts = range(rows.start, rows.stop, step)
                pieces = [slice(i, min(i + step, rows.stop)) for i in starts]
            return np.vstack([wide(piece) @ self.directions for piece in pieces])

        return read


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
