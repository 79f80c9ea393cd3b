"""Proposal sampling: Katariya et al., Eq. 4 and 5, and Sawade et al.'s "active_err"."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewlabels.methods.base import Published, Task
from fewlabels.methods.papers.importance.sampler import (
    ImportanceSampler,
    as_if_drawn,
    drawn_answers,
    standard_error,
    undrawn_seeds,
)
from fewlabels.methods.papers.row_accuracy import row_accuracy
from fewlabels.metrics.measure import Measure
from fewlabels.records import History


@dataclass(frozen=True)
class Proposal(ImportanceSampler):
    """Aims at the error rate or the loss, whatever the study's metric is."""

    def aims(self, task: Task) -> Sequence[Measure]:
        return [row_accuracy(target) for target in task.targets]

    def published(self, task: Task, history: History, measure: Measure) -> Published:
        drawn = drawn_answers(task, history)
        seeds = as_if_drawn(task, history, undrawn_seeds(history, drawn))
        note = "The average of the labels, each weighted by 1/q (Katariya et al., Eq. 4)."
        if not len(seeds.rows):
            totals = measure.totals(drawn.tally())
            error = standard_error(measure, drawn.tally(), totals)
            return Published(measure.value(totals), error, note)
        totals = len(drawn.rows) * measure.totals(drawn.tally())
        totals = totals + len(seeds.rows) * measure.totals(seeds.tally())
        note += (
            " It treats the seed labels as if they had been drawn by q, so it shares their bias."
        )
        return Published(measure.value(totals), np.nan, note)
