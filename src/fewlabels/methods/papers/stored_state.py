"""The arrays that a method keeps in its fits."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from fewlabels.records import History

State = Mapping[str, NDArray[Any]]


def latest_state(history: History) -> State:
    """Empty before the method's first fit. A vouched random sample's fit is not the method's."""
    n_fits = 0 if history.latest_fit is None else history.latest_fit + 1
    states = (history.fit(number).state for number in reversed(range(n_fits)))
    return next((state for state in states if state), {})
