"""Fitted features as named arrays, which a study can store. No code is stored with them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewlabels.pool.features import blocks, categories, numbers, text
from fewlabels.pool.features.build import FittedFeatures
from fewlabels.pool.features.words import SharedPassages

_LAYOUT = "layout"  # JSON, as bytes
# Stored by their classes' and fields' names, so renaming one changes the format.
_KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        FittedFeatures,
        SharedPassages,
        *(blocks.Joined, blocks.SideBySide, blocks.ListItems, blocks.Embedding, blocks.Narrowed),
        *(numbers.Amount, numbers.Time, numbers.Standardised, numbers.GapMarker, numbers.Numbers),
        *(categories.Indicators, categories.Frequency),
        *(text.Text, text.Length, text.Topics),
    )
}


def to_arrays(fitted: FittedFeatures) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {}

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            found = {field.name: plain(getattr(value, field.name)) for field in fields(value)}
            return {"kind": type(value).__name__, "fields": found}
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return {"array": name}
        if isinstance(value, np.floating):
            return {"number": float(value), "type": value.dtype.name}
        return [plain(item) for item in value] if isinstance(value, tuple) else value

    layout = json.dumps(plain(fitted)).encode()
    return arrays | {_LAYOUT: np.frombuffer(layout, np.uint8)}


def from_arrays(arrays: Mapping[str, NDArray[Any]]) -> FittedFeatures:
    def restored(value: Any) -> Any:
        match value:
            case {"kind": kind, "fields": found}:
                return _KINDS[kind](**{name: restored(item) for name, item in found.items()})
            case {"array": name}:
                return arrays[name]
            case {"number": number, "type": kind}:
                return np.dtype(kind).type(number)
        return tuple(map(restored, value)) if isinstance(value, list) else value

    fitted: FittedFeatures = restored(json.loads(arrays[_LAYOUT].tobytes()))
    return fitted
