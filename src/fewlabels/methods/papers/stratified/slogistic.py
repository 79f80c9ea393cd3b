"""Katariya et al.'s loop, with strata from their signed logistic hashing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fewlabels.methods.base import FramePlan, Task
from fewlabels.methods.papers.hashing import signed_logistic
from fewlabels.methods.papers.stratified.hashed import Hashed
from fewlabels.methods.papers.stratified.next_frame import StratifiedFrame
from fewlabels.records import Fit, Labels


@dataclass(frozen=True)
class SignedLogistic(Hashed):
    # Count new strata on the whole pool, not the frame.
    full_scan: bool = False

    rereads_index = True
    learn_planes = staticmethod(signed_logistic.learn)

    def next_frame(
        self, task: Task, labels: Labels, previous: Fit | None, fit: Fit
    ) -> FramePlan | None:
        """Whenever it has learned new strata."""
        learned_at = fit.state["labels_at_refit"]
        is_as_before = previous and np.array_equal(previous.state["labels_at_refit"], learned_at)
        if task.frame.is_whole_pool or not len(labels.rows) or is_as_before:
            return None
        return StratifiedFrame(task, fit, self.full_scan)
