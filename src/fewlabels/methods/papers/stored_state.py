"""The arrays that a method keeps in its fits."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from fewlabels.records import History

State = Mapping[str, NDArray[Any]]


def latest_state(history: History) -> State:
    """Empty before the method's first fit."""
    return {} if history.latest_fit is None else history.fit(history.latest_fit).state
