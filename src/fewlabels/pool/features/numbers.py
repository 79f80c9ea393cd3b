"""Features of one number a row: amounts, times, lengths, and how common a category is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fewlabels.pool.features.blocks import Block, Reader, thinned
from fewlabels.records import Floats, Ints
from fewlabels.values.columns import ColumnOf, compact_numbers, to_numbers

Number = Callable[[ColumnOf], NDArray[Any]]  # one for each row, and NaN where there is none
Scaling = Callable[[Floats], Floats]

_CLIP = 6.0
_FAR = 1e5  # typical distances from the middle: a value beyond that is a code or a fault
_DAY = 86_400


def amount(name: str) -> Number:
    return lambda column: compact_numbers(column(name))


def aspects_of_time(name: str, kind: pa.DataType) -> dict[str, Number]:
    if not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        ticks = pa.int32() if kind.bit_width == 32 else pa.int64()
        return {name: lambda column: compact_numbers(column(name).cast(ticks))}

    def seconds(column: ColumnOf) -> Floats:
        times = column(name).cast(pa.timestamp("s", getattr(kind, "tz", None)), safe=False)
        return to_numbers(times.cast(pa.int64()))

    return {
        name: seconds,
        f"{name}: weekday": lambda column: (seconds(column) // _DAY + 3) % 7,
        f"{name}: hour": lambda column: seconds(column) % _DAY / 3600,
    }


def standardised(numbers: Mapping[str, Number], column: ColumnOf, sample: Ints) -> Block:
    """Each number standardised, and whether it is missing, where that is common."""
    entries: list[tuple[str, Number, Scaling]] = []
    sample, gap_patterns = thinned(sample, len(numbers)), set()
    for name, number in numbers.items():
        seen = number(column)[sample].astype(np.float64)
        known = np.isfinite(seen)
        if known.any() and seen[known].min() < seen[known].max():
            entries.append((name, number, _scaling(seen[known])))
        if 0.005 < known.mean() < 0.995 and known.tobytes() not in gap_patterns:
            gap_patterns.add(known.tobytes())
            entries.append((f"{name} is missing", number, _gap_marker(float(known.mean()))))

    def reader(column: ColumnOf) -> Reader:
        read = [(number(column), scaled) for _, number, scaled in entries]
        return lambda rows: np.array([f(values[rows]) for values, f in read], np.float32).T

    return Block(tuple(name for name, _, _ in entries), reader)


def _scaling(seen: Floats) -> Scaling:
    """asinh leaves the bulk of a column as it is, and makes its tails logarithmic."""
    middle = np.float64(np.median(seen))
    distance = np.abs(seen - middle)
    off_middle = distance[distance > 0]
    # In a column that is mostly one value, being off it at all is what tells the most.
    unit = np.float64(np.median(off_middle) * (3 if 2 * len(off_middle) > len(seen) else 0.25))

    def tamed(values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scaled = np.clip((values - middle) / unit, -_FAR, _FAR)
        return np.asarray(np.arcsinh(scaled.astype(np.float32)))

    seen = tamed(seen)
    mean, spread = seen.mean(), seen.std()

    def scaled(values: Floats) -> Floats:
        standard = np.clip((tamed(values) - mean) / spread, -_CLIP, _CLIP)
        return np.where(np.isnan(standard), np.float32(0), standard)

    return scaled


def _gap_marker(known_share: float) -> Scaling:
    return lambda values: known_share - np.isfinite(values)
