"""Active estimation of F-measures: Sawade, Landwehr and Scheffer (2010)."""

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
from fewlabels.metrics.measure import Measure
from fewlabels.records import History, Tally


@dataclass(frozen=True)
class ActiveF(ImportanceSampler):
    """Aims at the study's own metrics: precision, recall, any F-beta, or any other."""

    def aims(self, task: Task) -> Sequence[Measure]:
        return task.targets

    def published(self, task: Task, history: History, measure: Measure) -> Published:
        drawn = drawn_answers(task, history)
        seeds = undrawn_seeds(history, drawn)
        note = "Sawade et al.'s ratio of sums, with each label weighted by 1/q."
        if not len(drawn.rows):
            totals = measure.totals(as_if_drawn(task, history, seeds).tally())
            note += " Seed labels stand in for drawn ones, so it shares their bias."
            return Published(measure.value(totals), np.nan, note)
        # The paper has no seed labels. Ours were never up for drawing, so each stands for itself.
        known = Tally.of(seeds.rows, seeds.values, task.frame.d[seeds.rows])
        totals = measure.sum([drawn.tally(), known])
        error = standard_error(measure, drawn.tally(), totals)
        return Published(measure.value(totals), error, note)
