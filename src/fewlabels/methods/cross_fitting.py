"""Beliefs that have learned from a round's answers, yet for no row from its own."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fewlabels.methods.base import Method, Task
from fewlabels.records import Beliefs, Ints, Labels

FOLDS = 5


def cross_fit(
    method: Method, task: Task, labels: Labels, own: Ints, rng: np.random.Generator
) -> Beliefs | None:
    """All rows are dealt into folds, and each fold is believed in without its answers in `own`.

    A row's belief then hardly depends on whether it was drawn, which keeps the estimate unbiased
    (Zrnic and Candes 2024). None if the method cannot do this.
    """
    fold = rng.integers(FOLDS, size=task.n_rows)
    is_own, parts = np.isin(labels.rows, own), []
    for number in range(FOLDS):
        others = labels.where(~is_own | (fold[labels.rows] != number))
        wanted = np.flatnonzero(fold == number) if number in fold else None
        if (beliefs := method.believe(replace(task, wanted=wanted), others, rng)) is None:
            return None
        parts.append(beliefs)
    return Beliefs.patched(parts, fold)
