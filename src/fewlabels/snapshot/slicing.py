"""Cutting a column into slices: its values, bins of numbers, or calendar periods."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.records import Floats, Ints
from fewlabels.values.columns import distinct, infer_type, is_number, plain_type
from fewlabels.values.text import texts

MOST_SLICES = 50  # beside the missing values
MOST_UNBINNED = 20  # numbers with more distinct values than this are binned
NUMBER_BINS = 5
DATE_BINS = 15
MISSING, OTHER = "(missing)", "(other)"
Bins = int | Sequence[float] | None


class Slices(NamedTuple):
    names: list[str]
    of_row: Ints  # an index into `names`, or -1


def cut(column: pa.ChunkedArray, name: str, size: Floats, bins: Bins = None) -> Slices:
    """`size` is how much of the pool each row stands for. Every row with a size gets a slice."""
    n_bins, edges = _checked_bins(bins)
    if pa.types.is_nested(column.type):
        raise FewlabelsError(f'Column "{name}" holds lists or records. Slice by a plain column.')
    inside = np.flatnonzero(size)
    values, size = column.take(inside).combine_chunks(), size[inside]
    values = _dates_in_text(values.cast(plain_type(values.type)))
    if edges is not None and not is_number(values.type):
        raise FewlabelsError(
            f'Column "{name}" does not hold numbers, so it takes no bin edges. '
            "Give bins= (--bins) a number of slices, or leave it out."
        )
    if is_number(values.type):
        names, index = _by_number(values, size, n_bins, edges)
    elif pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
        names, index = _by_period(values, n_bins or DATE_BINS)
    else:
        names, index = _by_text(values, name, size, n_bins)
    names, index = [*names, MISSING], np.where(index < 0, len(names), index)
    used, index = np.unique(index, return_inverse=True)
    of_row = np.full(len(column), -1)
    of_row[inside] = index
    return Slices([names[i] for i in used], of_row)


def has_order(column: pa.ChunkedArray) -> bool:
    """Whether its slices come in the order of numbers or of time."""
    values = _dates_in_text(column.combine_chunks().cast(plain_type(column.type)))
    return is_number(values.type) or bool(pa.types.is_temporal(values.type))


def _checked_bins(bins: Any) -> tuple[int | None, Floats | None]:
    if bins is None:
        return None, None
    if isinstance(bins, int | np.integer) and 1 < bins <= MOST_SLICES:
        return int(bins), None
    edges = np.asarray(bins)
    if edges.ndim == 1 and edges.dtype.kind in "iuf" and np.isfinite(edges).all():
        edges = np.unique(edges).astype(np.float64)
        if 0 < len(edges) < MOST_SLICES:
            return None, edges
    raise FewlabelsError(
        f"bins is a number of slices, from 2 to {MOST_SLICES}, or a list of up to "
        f"{MOST_SLICES - 1} finite edges, not {str(bins)[:60]}."
    )


def _dates_in_text(values: pa.Array) -> pa.Array:
    """Tables often keep ISO dates as text."""
    if values.type != pa.string() or len(values.unique()) <= DATE_BINS:
        return values
    typed = infer_type(values, None)
    return typed if pa.types.is_temporal(typed.type) else values


def _by_text(
    values: pa.Array, name: str, size: Floats, n_bins: int | None
) -> tuple[list[str], Ints]:
    unique, index = distinct(texts(values))
    present = pc.not_equal(unique, "").to_numpy(zero_copy_only=False)
    n_values = int(present.sum())
    if n_bins is None and n_values > MOST_SLICES:
        raise FewlabelsError(
            f'Column "{name}" has {n_values:,} different values, past the limit of {MOST_SLICES} '
            "slices. Use a coarser column, or in an estimate give bins=10 (--bins 10) for the 9 "
            "commonest values and the rest."
        )
    n_kept = n_values if n_bins is None or n_values <= n_bins else n_bins - 1
    commonest = np.argsort(-np.bincount(index, size) * present, kind="stable")[:n_kept]
    kept = sorted(commonest.tolist(), key=lambda i: unique[i].as_py())
    slice_of = np.where(present, n_kept, -1)
    slice_of[kept] = np.arange(n_kept)
    return [*(unique[i].as_py() for i in kept), OTHER], slice_of[index]


def _by_number(
    values: pa.Array, size: Floats, n_bins: int | None, edges: Floats | None
) -> tuple[list[str], Ints]:
    numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    known = ~np.isnan(numbers)
    if edges is None:
        unique = values.filter(known).unique().sort()
        if len(unique) <= (n_bins or MOST_UNBINNED):
            index = pc.index_in(values, unique).fill_null(-1).to_numpy()
            return texts(unique).to_pylist(), index
        edges = even_edges(numbers[known], size[known], n_bins or NUMBER_BINS)
    shown = [f"{edge:.15g}" for edge in edges]
    names = [f"< {shown[0]}", *(f"{a} to < {b}" for a, b in pairwise(shown)), f">= {shown[-1]}"]
    if values.type == pa.float32():  # its 0.7 is a little below the 0.7 that was typed
        edges = edges.astype(np.float32)
    return names, np.where(known, np.searchsorted(edges, numbers, side="right"), -1)


def even_edges(numbers: Floats, size: Floats, n_bins: int) -> Floats:
    """Round numbers that part the pool about evenly. A very common value does not use up bins."""
    if (size == 1).all():  # which spares finding where each number goes
        unique, sizes = np.unique(numbers, return_counts=True)
    else:
        unique, index = np.unique(numbers, return_inverse=True)
        sizes = np.bincount(index, size)
    below = np.append(0, np.cumsum(sizes))
    edges, start = [], 0
    for remaining in range(n_bins, 1, -1):
        step = (below[-1] - below[start]) / remaining
        start = max(int(np.searchsorted(below, below[start] + step)), start + 1)
        if start >= len(unique):
            break
        # Any edge will do that moves the cut by less than a twentieth of the bin.
        first = min(int(np.searchsorted(below, below[start] - step / 20)), start)
        edges.append(_roundest(float(unique[max(first, 1) - 1]), float(unique[start])))
    return np.unique(edges or unique[-1:])


def _roundest(above: float, at_most: float) -> float:
    """The number with the fewest digits between the two."""
    if above < 0 <= at_most:
        return 0.0
    if not math.isfinite(at_most):
        return at_most
    start = -math.floor(math.log10(abs(at_most)))
    for digits in range(start, start + 15):
        for edge in (round(at_most, digits), round(at_most - 0.5 * 10.0**-digits, digits)):
            if above < edge <= at_most:
                return edge
    return at_most


def _by_period(values: pa.Array, most: int) -> tuple[list[str], Ints]:
    """The shortest calendar period that gives no more than `most` slices."""
    if getattr(values.type, "tz", None):
        values = pc.local_timestamp(values)
    times = values.to_numpy(zero_copy_only=False)
    known = ~np.isnat(times)
    hours, index = np.unique(times[known].astype("M8[h]"), return_inverse=True)
    days, months = hours.astype("M8[D]"), hours.astype("M8[M]")
    years = hours.astype("M8[Y]").astype(int) + 1970
    periods: list[tuple[Any, Any]] = [
        (days, str),
        (days - (days.astype(int) + 3) % 7, lambda monday: f"week of {monday}"),
        (months, str),
        (months.astype(int) // 3, lambda n: f"{1970 + n // 4} Q{n % 4 + 1}"),
        (years, str),
        *(
            (years // span * span, lambda year, span=span: f"{year} to {year + span - 1}")
            for span in (5, 10, 100, 10_000)
        ),
    ]
    if (hours != days).any():
        periods.insert(0, (hours, lambda hour: f"{str(hour).replace('T', ' ')}:00"))
    starts, describe = next((p for p in periods if len(np.unique(p[0])) <= most), periods[-1])
    unique, period = np.unique(starts, return_inverse=True)
    of_row = np.full(len(times), -1)
    of_row[known] = period[index]
    return [describe(start) for start in unique], of_row
