"""The two rules that give each row of an index its partition: eigenvectors, or named columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.pool.features.blocks import leading_directions, usual_length
from fewlabels.pool.roles.visible import component_families
from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Scanner
from fewlabels.records import Floats, Ints
from fewlabels.values.columns import distinct, infer_type, is_embedding, is_number, to_numbers
from fewlabels.values.text import listed, texts

Key = tuple[str, ...]  # a row's value, or its band, in each column

MAX_BITS = 12
MAX_PARTITIONS = 1 << MAX_BITS

_CLIP = 6.0
_BIASES = np.linspace(1 / 3, 2 / 3, 11)  # the shares of the rows at which a split is tried
_TAILS = 0.25 ** np.arange(1, 6)  # bands narrow towards both ends, where the rare rows are
_MOST_PLAIN_VALUES = 32  # a column of more fractions than this is cut into bands


class Partitioner(Protocol):
    @property
    def n_partitions(self) -> int: ...

    def assign(self, batch: pa.RecordBatch, part: Part) -> Ints: ...

    def describe(self) -> dict[str, Any]:
        """As JSON, for those who read the index with other tools."""


def typed(sample: pa.Table, name: str, pool: Pool) -> pa.Array:
    column = sample[name].combine_chunks()
    return infer_type(column, pool.parts[0].decimal) if name in pool.untyped else column


@dataclass(frozen=True)
class Hyperplanes:
    """A partition is the sides of a few hyperplanes that a row is on (Katariya et al., VI-C)."""

    widths: Mapping[str, int]  # of each column: 1, or the length of its lists
    centre: Floats
    scale: Floats
    normals: Floats  # (numbers, bits)
    biases: Floats

    @property
    def n_partitions(self) -> int:
        return 1 << len(self.biases)

    def standardised(self, numbers: Floats) -> Floats:
        """In place. What is missing counts as average."""
        with np.errstate(over="ignore"):
            numbers -= self.centre
            numbers /= self.scale
        np.clip(numbers, -_CLIP, _CLIP, out=numbers)
        numbers[np.isnan(numbers)] = 0
        return numbers

    def assign(self, batch: pa.RecordBatch, part: Part) -> Ints:
        if not len(self.biases):
            return np.zeros(batch.num_rows, np.intp)
        numbers = self.standardised(_numbers(batch, self.widths, part.decimal))
        code: Ints = (numbers @ self.normals > self.biases) @ (1 << np.arange(len(self.biases)))
        return code

    def describe(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in ("centre", "scale", "normals", "biases")}
        lists = {name: array.T.tolist() for name, array in arrays.items()}
        return {"rule": "eigenvectors", "columns": dict(self.widths), **lists}


def learn_hyperplanes(sample: pa.Table, pool: Pool, names: Sequence[str], bits: int) -> Hyperplanes:
    """From the columns of numbers among `names`. Too little variety gives fewer bits."""
    columns = {name: typed(sample, name, pool) for name in names}
    widths = {name: width for name, column in columns.items() if (width := _width(column))}
    none = np.zeros(0, np.float32)
    if not widths:
        return Hyperplanes({}, none, none, none, none)
    numbers = _numbers(sample, widths, pool.parts[0].decimal)
    planes = Hyperplanes(widths, *_centre_and_scale(numbers, widths), none, none)
    numbers = planes.standardised(numbers)
    mean = numbers.mean(axis=0, dtype=np.float64).astype(np.float32)
    numbers -= mean
    directions = leading_directions(numbers, bits)
    chosen, biases = _greedy_splits(numbers @ directions)
    normals = directions[:, chosen]
    return replace(planes, normals=normals, biases=biases + mean @ normals)


def _width(column: pa.Array) -> int:
    if is_embedding(column.type):
        return usual_length(column, slice(None))
    return int(is_number(column.type) or pa.types.is_boolean(column.type))


def _numbers(
    rows: pa.Table | pa.RecordBatch, widths: Mapping[str, int], decimal: str | None
) -> Floats:
    """(rows, numbers), with NaN for a list of another length."""
    numbers, at = np.full((sum(widths.values()), rows.num_rows), np.nan, np.float32), 0
    for name, width in widths.items():
        column = rows[name]
        if width > 1 and column.type == pa.string():
            column = infer_type(column, decimal)
        with np.errstate(over="ignore"):
            if is_embedding(column.type):
                whole = pc.equal(pc.list_value_length(column), width).fill_null(False)
                flat = to_numbers(pc.list_flatten(column.filter(whole)))
                numbers[at : at + width, np.asarray(whole)] = flat.reshape(-1, width).T
            elif width == 1:
                numbers[at] = to_numbers(column, decimal)
        at += width
    return numbers.T


def _centre_and_scale(numbers: Floats, widths: Mapping[str, int]) -> tuple[Floats, Floats]:
    """The components of an embedding share one scale, or every direction would look alike."""
    centre, variance = np.zeros((2, numbers.shape[1]))
    for i, column in enumerate(numbers.T):
        if len(known := column[np.isfinite(column)]):
            centre[i], variance[i] = known.mean(dtype=np.float64), known.var(dtype=np.float64)
    family = {name: names[0] for names in component_families(list(widths)) for name in names}
    groups = np.unique([family.get(name, name) for name in widths], return_inverse=True)[1]
    groups = np.repeat(groups, list(widths.values()))
    scale = np.sqrt(np.bincount(groups, variance) / np.bincount(groups))[groups].astype(np.float32)
    return centre.astype(np.float32), np.where(scale > 0, scale, np.float32(1))


def _greedy_splits(projected: Floats) -> tuple[list[int], Floats]:
    """Each time, the unused direction and the bias that most reduce the variance within cells.

    No split is worse than 1:2.
    """
    columns = np.ascontiguousarray(projected.T, np.float64)
    candidates = [
        (direction, bias)
        for direction, values in enumerate(columns)
        if values.var() > 1e-8 * columns[0].var()
        for bias in _balanced_biases(values)
    ]
    cell, chosen, biases = np.zeros(len(projected), np.intp), [], []

    def explained(candidate: tuple[int, float]) -> float:
        cells = 2 * cell + (columns[candidate[0]] > candidate[1])
        sums = np.array([np.bincount(cells, values) for values in columns])
        return float((sums**2 / np.maximum(np.bincount(cells), 1)).sum())

    while candidates:
        direction, bias = max(candidates, key=explained)
        cell = 2 * cell + (columns[direction] > bias)
        chosen.append(direction)
        biases.append(bias)
        candidates = [candidate for candidate in candidates if candidate[0] != direction]
    return chosen, np.array(biases, np.float32)


def _balanced_biases(values: Floats) -> list[float]:
    """Midway between neighbouring values, so that rounding moves no row across."""
    ordered = np.sort(values)
    n_rows = len(ordered)
    steps = np.flatnonzero(np.diff(ordered) > 1e-6 * values.std()) + 1
    steps = steps[(3 * steps >= n_rows) & (3 * steps <= 2 * n_rows)]
    if not len(steps):
        return []
    steps = np.unique(steps[np.searchsorted(steps, _BIASES * n_rows).clip(max=len(steps) - 1)])
    return list((ordered[steps - 1] + ordered[steps]) / 2)


@dataclass(frozen=True)
class ByColumns:
    """A partition for each combination of the columns' values, or of their bands."""

    cuts: Mapping[str, Floats | None]  # None for a column whose every value counts
    partitions: Mapping[Key, int]

    @property
    def n_partitions(self) -> int:
        return len(self.partitions)

    def assign(self, batch: pa.RecordBatch, part: Part) -> Ints:
        keys, index = self._keys(batch, part)
        if not self.partitions.keys() >= set(keys):
            raise part.changed()
        return np.array([self.partitions[key] for key in keys])[index]

    def describe(self) -> dict[str, Any]:
        cuts = {name: None if at is None else at.tolist() for name, at in self.cuts.items()}
        return {"rule": "columns", "columns": cuts, "values": list(self.partitions)}

    def keys_in(self, batch: pa.RecordBatch, part: Part, first: int) -> set[Key]:
        return set(self._keys(batch, part)[0])

    def refuse_many(self, n_partitions: int, place: str) -> None:
        if n_partitions > MAX_PARTITIONS:
            raise FewlabelsError(
                f"{place}: the values of {listed(list(self.cuts))} make more partitions than the "
                f"limit of {MAX_PARTITIONS:,}. Name fewer columns, or ones with fewer values."
            )

    def _keys(self, batch: pa.RecordBatch, part: Part) -> tuple[list[Key], Ints]:
        """The batch's distinct combinations, and each row's index among them."""
        keys: list[Key] = [()]
        index: Ints = np.zeros(batch.num_rows, np.int64)
        for name, cuts in self.cuts.items():
            column = batch[name]
            if cuts is not None:
                numbers = to_numbers(column, part.decimal)
                column = pa.array(np.searchsorted(cuts, numbers, "right"), mask=np.isnan(numbers))
            values, which = distinct(column)
            pairs, index = distinct(pa.array(index.astype(np.int64) * len(values) + which))
            self.refuse_many(len(pairs), part.name)
            names = texts(values).to_pylist()
            keys = [(*keys[i // len(names)], names[i % len(names)]) for i in pairs.to_pylist()]
        return keys, index


def find_combinations(
    sample: pa.Table, pool: Pool, names: Sequence[str], scanner: Scanner
) -> ByColumns:
    """Reads the columns whole, since a rare value is just what deserves a partition."""
    rule = ByColumns({name: _band_cuts(typed(sample, name, pool)) for name in names}, {})
    place = pool.name  # a cluster gets `merge`, and must not get the pool with it

    def merge(some: set[Key], more: set[Key]) -> set[Key]:
        rule.refuse_many(len(both := some | more), place)
        return both

    found = scanner.fold(rule.keys_in, merge, set, pool, pool.select(names), "Listing")
    return replace(rule, partitions={key: number for number, key in enumerate(sorted(found))})


def _band_cuts(column: pa.Array) -> Floats | None:
    if not is_number(column.type) or pa.types.is_integer(column.type):
        return None
    numbers = to_numbers(column).astype(np.float64)
    numbers = numbers[np.isfinite(numbers)]
    if len(np.unique(numbers[numbers % 1 != 0])) <= _MOST_PLAIN_VALUES:
        return None
    return np.unique(np.quantile(numbers, [*_TAILS, 0.5, *(1 - _TAILS)]))
