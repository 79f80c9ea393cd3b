"""Features of one number a row: amounts, times, lengths, and how common a category is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fewlabels.pool.features.blocks import Reader, thinned
from fewlabels.records import Floats, Ints
from fewlabels.values.columns import ColumnOf, compact_numbers, to_numbers

_CLIP = 6.0
_FAR = 1e5  # typical distances from the middle: a value beyond that is a code or a fault
_DAY = 86_400


class Number(Protocol):
    def values(self, column: ColumnOf) -> NDArray[Any]:
        """One for each row, and NaN where there is none."""


@dataclass(frozen=True)
class Amount:
    column: str

    def values(self, column: ColumnOf) -> NDArray[Any]:
        return compact_numbers(column(self.column))


@dataclass(frozen=True)
class Time:
    column: str
    aspect: Literal["ticks", "seconds", "weekday", "hour"]

    def values(self, column: ColumnOf) -> NDArray[Any]:
        times = column(self.column)
        if self.aspect == "ticks":
            whole = pa.int32() if times.type.bit_width == 32 else pa.int64()
            return compact_numbers(times.cast(whole))
        zone = getattr(times.type, "tz", None)
        seconds = to_numbers(times.cast(pa.timestamp("s", zone), safe=False).cast(pa.int64()))
        if self.aspect == "weekday":
            return (seconds // _DAY + 3) % 7
        return seconds % _DAY / 3600 if self.aspect == "hour" else seconds


def aspects_of_time(name: str, kind: pa.DataType) -> dict[str, Number]:
    if not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        return {name: Time(name, "ticks")}
    return {
        name: Time(name, "seconds"),
        f"{name}: weekday": Time(name, "weekday"),
        f"{name}: hour": Time(name, "hour"),
    }


@dataclass(frozen=True)
class Standardised:
    """asinh leaves the bulk of a column as it is, and makes its tails logarithmic."""

    middle: np.float64
    unit: np.float64
    mean: np.float32
    spread: np.float32

    @classmethod
    def fit(cls, seen: Floats) -> Standardised:
        middle = np.float64(np.median(seen))
        distance = np.abs(seen - middle)
        off_middle = distance[distance > 0]
        # In a column that is mostly one value, being off it at all is what tells the most.
        unit = np.float64(np.median(off_middle) * (3 if 2 * len(off_middle) > len(seen) else 0.25))
        tamed = _tamed(seen, middle, unit)
        return cls(middle, unit, tamed.mean(), tamed.std())

    def __call__(self, values: Floats) -> Floats:
        tamed = _tamed(values, self.middle, self.unit)
        standard = np.clip((tamed - self.mean) / self.spread, -_CLIP, _CLIP)
        return np.where(np.isnan(standard), np.float32(0), standard)


def _tamed(values: Floats, middle: np.float64, unit: np.float64) -> Floats:
    with np.errstate(over="ignore"):
        scaled = np.clip((values - middle) / unit, -_FAR, _FAR)
    return np.asarray(np.arcsinh(scaled.astype(np.float32)))


@dataclass(frozen=True)
class GapMarker:
    known_share: float

    def __call__(self, values: Floats) -> Floats:
        return self.known_share - np.isfinite(values)


@dataclass(frozen=True)
class Numbers:
    """Each number standardised, and whether it is missing, where that is common."""

    names: tuple[str, ...]
    entries: tuple[tuple[Number, Standardised | GapMarker], ...]

    @classmethod
    def fit(cls, numbers: Mapping[str, Number], column: ColumnOf, sample: Ints) -> Numbers:
        entries: list[tuple[Number, Standardised | GapMarker]] = []
        names, sample, gap_patterns = [], thinned(sample, len(numbers)), set()
        for name, number in numbers.items():
            seen = number.values(column)[sample].astype(np.float64)
            known = np.isfinite(seen)
            if known.any() and seen[known].min() < seen[known].max():
                names.append(name)
                entries.append((number, Standardised.fit(seen[known])))
            if 0.005 < known.mean() < 0.995 and known.tobytes() not in gap_patterns:
                gap_patterns.add(known.tobytes())
                names.append(f"{name} is missing")
                entries.append((number, GapMarker(float(known.mean()))))
        return cls(tuple(names), tuple(entries))

    def reader(self, column: ColumnOf) -> Reader:
        read = [(number.values(column), scaled) for number, scaled in self.entries]
        return lambda rows: np.array([f(values[rows]) for values, f in read], np.float32).T
