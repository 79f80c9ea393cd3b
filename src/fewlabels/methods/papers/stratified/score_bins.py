"""Strata that are equal-sized bins of the model's score: Katariya et al., section II-C."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fewlabels.methods.base import Task
from fewlabels.methods.papers.feature_vector import (
    learn_score,
    learned_log_odds,
    stated_log_odds,
    states_odds,
)
from fewlabels.methods.papers.row_accuracy import relevant_rows
from fewlabels.methods.papers.stratified.loop import Stratified
from fewlabels.records import Floats, Ints, Labels, State


@dataclass(frozen=True)
class ScoreBins(Stratified):
    def learns_from_labels(self, task: Task) -> bool:
        return not states_odds(task)

    def learn_strata(self, task: Task, labels: Labels, rng: np.random.Generator) -> State:
        state = learn_score(task, labels) if self.learns_from_labels(task) else {}
        sizes = task.frame.d * relevant_rows(task.targets[0])
        edges = np.quantile(
            _score(state, task),
            np.arange(1, 2**self.bits) / 2**self.bits,
            weights=sizes if sizes.any() else task.frame.d,
            method="inverted_cdf",
        )
        return {**state, "bin_edges": edges}

    def strata_of(self, state: State, task: Task) -> Ints:
        return np.searchsorted(state["bin_edges"], _score(state, task))

    def smoothing(self) -> Floats:
        """Plain means, as in Eq. 3. Only a bin with no label is left to the bins near it."""
        bins = np.arange(2**self.bits)
        distance = np.abs(bins[:, None] - bins)
        return np.where(distance == 0, 1.0, 1e-12 / np.maximum(distance, 1.0) ** 8)


def _score(state: State, task: Task) -> Floats:
    if "score_plane" in state:
        return learned_log_odds(state, task)
    odds = stated_log_odds(task.outputs)
    return np.zeros(task.n_rows) if odds is None else odds
