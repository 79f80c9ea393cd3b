"""Groups of features that are computed for a few rows at a time, which bounds the memory."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewlabels.records import Floats, Ints
from fewlabels.values.columns import Column, compact_numbers

Matrix = NDArray[np.float32]
Reader = Callable[[Ints | slice], Matrix]  # (rows, features)

_SAMPLE_ROWS = 20_000
_CHUNK_CELLS = 1 << 21
_SAMPLE_CELLS = 1 << 23
_CLIP = 6.0
_FAR = 1e5  # typical distances from the middle: a value beyond that is a code or a fault
_EMBEDDING_VARIANCE = 32  # an embedding weighs as much as this many plain columns at most


@dataclass(frozen=True)
class Block:
    names: tuple[str, ...]
    read: Reader

    @classmethod
    def joined(cls, blocks: Sequence[Block]) -> Block:
        names = tuple(name for block in blocks for name in block.names)
        return cls(names, lambda rows: np.hstack([block.read(rows) for block in blocks]))

    def fill(self, out: Matrix) -> None:
        for start in range(0, len(out), _SAMPLE_ROWS):
            rows = slice(start, min(start + _SAMPLE_ROWS, len(out)))
            out[rows] = self.read(rows)


def evenly(n_rows: int, most: int = _SAMPLE_ROWS) -> Ints:
    """Rows from all over, and in no rhythm that the rows' order could share."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def _thinned(sample: Ints, width: int) -> Ints:
    return sample[evenly(len(sample), max(_SAMPLE_CELLS // width, 500))]


def number_block(columns: Mapping[str, Column], sample: Ints) -> Block:
    """Each column standardised, and whether it is missing, where that is common."""
    names: list[str] = []
    readers: list[Callable[[Ints | slice], Floats]] = []
    sample, gap_patterns = _thinned(sample, len(columns)), set()
    for name, column in columns.items():
        values = compact_numbers(column)
        seen = values[sample].astype(np.float64)
        known = np.isfinite(seen)
        if known.any() and seen[known].min() < seen[known].max():
            names.append(name)
            readers.append(_standardiser(values, seen[known]))
        if 0.005 < known.mean() < 0.995 and known.tobytes() not in gap_patterns:
            gap_patterns.add(known.tobytes())
            names.append(f"{name} is missing")
            readers.append(_gap_marker(values, float(known.mean())))
    return Block(tuple(names), lambda rows: np.array([r(rows) for r in readers], np.float32).T)


def _gap_marker(values: Floats, known_share: float) -> Callable[[Ints | slice], Floats]:
    return lambda rows: known_share - np.isfinite(values[rows])


def _standardiser(values: Floats, seen: Floats) -> Callable[[Ints | slice], Floats]:
    """asinh leaves the bulk of a column as it is, and makes its tails logarithmic."""
    middle = np.median(seen)
    distance = np.abs(seen - middle)
    off_middle = distance[distance > 0]
    unit = np.median(off_middle)
    # In a column that is mostly one value, being off it at all is what tells the most.
    unit *= 3 if 2 * len(off_middle) > len(seen) else 0.25

    def tamed(raw: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scaled = np.clip((raw - middle) / unit, -_FAR, _FAR)
        return np.asarray(np.arcsinh(scaled.astype(np.float32)))

    mean, spread = tamed(seen).mean(), tamed(seen).std()

    def read(rows: Ints | slice) -> Floats:
        standard = np.clip((tamed(values[rows]) - mean) / spread, -_CLIP, _CLIP)
        return np.where(np.isnan(standard), np.float32(0), standard)

    return read


def embedding_block(names: Sequence[str], raw: Reader, sample: Ints) -> Block:
    """Centred, and with one scale for all the components."""
    seen = raw(_thinned(sample, len(names)))
    known = np.isfinite(seen)
    counts = np.maximum(known.sum(axis=0), 1)
    mean = (np.where(known, seen, 0).sum(axis=0, dtype=np.float64) / counts).astype(np.float32)
    lengths = np.square(np.where(known, seen - mean, 0), dtype=np.float64).sum(axis=1)
    variance = np.minimum(lengths, np.quantile(lengths, 0.99) or np.inf).mean()
    if not variance > 0:
        return Block.joined([])
    weight = min(len(names), _EMBEDDING_VARIANCE)
    scale, bound = np.float32(np.sqrt(weight / variance)), np.float32(3 * np.sqrt(weight))

    def read(rows: Ints | slice) -> Matrix:
        values: Matrix = np.clip((raw(rows) - mean) * scale, -bound, bound)
        values[np.isnan(values)] = 0
        return values

    return Block(tuple(names), read)


def leading_directions(matrix: Matrix, n_directions: int) -> Matrix:
    """(features, directions), by a randomised SVD (Halko, Martinsson and Tropp, 2011).

    The matrix may be sparse.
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


def narrowed(block: Block, width: int, sample: Ints) -> Block:
    """The block's principal components, if it is wider than `width`."""
    if len(block.names) <= width:
        return block
    directions = leading_directions(block.read(_thinned(sample, len(block.names))), width)
    step = max(_CHUNK_CELLS // len(block.names), 256)

    def read(rows: Ints | slice) -> Matrix:
        if not isinstance(rows, slice):
            return block.read(rows) @ directions
        starts = range(rows.start, rows.stop, step)
        return np.vstack(
            [block.read(slice(i, min(i + step, rows.stop))) @ directions for i in starts]
        )

    stems = {re.split(r"[=:\[]|[0-9]+$", name)[0] for name in block.names}
    stem = stems.pop() if len(stems) == 1 else "columns"
    return Block(tuple(f"{stem}: component {i + 1}" for i in range(directions.shape[1])), read)
