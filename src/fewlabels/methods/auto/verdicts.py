"""Beliefs where a judge was run on some of the rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fewlabels.methods.base import Task
from fewlabels.records import Beliefs, Verdicts


def with_judges(task: Task, verdicts: Verdicts) -> Task:
    """As if they had been among the study's models from the start."""
    first, *others = task.models
    models = (
        *[first] * (first.kind != "none" or task.label_type.is_list),
        *verdicts.judges,
        *others,
    )
    return replace(task, models=models, cache=task.cache.setdefault("with judges", {}))


def where_asked(verdicts: Verdicts, informed: Beliefs, before: Beliefs) -> Beliefs:
    """Most labels are of judged rows, so only those can teach what a gap means."""
    return Beliefs.patched([before, informed], verdicts.asked.astype(np.intp))
