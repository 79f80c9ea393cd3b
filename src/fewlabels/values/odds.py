"""Chances as log odds."""

from __future__ import annotations

import numpy as np

from fewlabels.records import Floats


def logit(chance: Floats, smallest: float) -> Floats:
    """No chance is taken to be nearer to 0 or 1 than `smallest`."""
    chance = np.clip(chance.astype(np.float64), smallest, 1 - smallest)
    odds: Floats = np.log(chance / (1 - chance))
    return odds
