"""A pair's two answers go to labelers in a random order, as people favour one side."""

from __future__ import annotations

from typing import Any

import numpy as np

from fewlabels.store.settings import Settings
from fewlabels.study.streams import PAIR_STREAM
from fewlabels.values.text import match_class

HEADINGS = ("answer_a", "answer_b")  # the pool's own names may say who wrote each


def is_swapped(settings: Settings, row: int) -> bool:
    """The same for every labeler, sheet and reload, so that it can always be undone."""
    if not settings.roles.pair:
        return False
    return bool(np.random.default_rng([settings.rng, PAIR_STREAM, row]).integers(2))


def turned(settings: Settings, row: int, code: float) -> float:
    """From the order shown to the pool's, or back."""
    return 1 - code if code in (0, 1) and is_swapped(settings, row) else code


def verdict_as_shown(settings: Settings, row: int, column: str, cell: Any) -> Any:
    """A cell of any column. Only a model's verdict on a swapped pair changes."""
    models = (model.prediction for model in settings.roles.models)
    if not is_swapped(settings, row) or column not in models:
        return cell
    code = match_class(cell, settings.classes)
    return cell if code is None else settings.classes[int(turned(settings, row, code))]
