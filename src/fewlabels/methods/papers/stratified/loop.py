"""The loop of Katariya et al., Algorithm 1, for any way of making strata.

A fit's state holds, beside what the strata are made from:

- `stratum`: of each row of the study;
- `stratum_mean`, `stratum_std`: of the rows' accuracy or loss, smoothed, for each stratum;
- `learning_rows`: the labeled rows that made the strata, which no stratum's mean may use;
- `labels_at_refit`: how many labels, and how many seed labels, there were at that time.
"""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from fewlabels.inference.design import learning_emphasis, spread, with_floor
from fewlabels.methods.base import Method, Published, Task, option
from fewlabels.methods.papers.row_accuracy import predicted_positive, relevant_rows, sides
from fewlabels.methods.papers.stratified.stratum_means import Cells, cell_beliefs, stratum_moments
from fewlabels.metrics.measure import Measure
from fewlabels.records import Fit, Floats, History, Ints, Labels, State, Tally


@dataclass(frozen=True)
class Stratified(Method):
    bits: int = option(4, 1, 10)  # there are 2**bits strata
    round_size: int = option(5, 1, 1_000_000)
    refit_every: int = option(100, 1, 1_000_000)
    floor: float = option(0.1, 0.001, 1)

    @abstractmethod
    def learn_strata(self, task: Task, labels: Labels, rng: np.random.Generator) -> State:
        """The arrays from which `strata_of` finds any row's stratum."""

    @abstractmethod
    def strata_of(self, state: State, task: Task) -> Ints:
        """The stratum of each of the task's rows, which need not be those it was learned on."""

    @abstractmethod
    def smoothing(self) -> Floats:
        """How much a label in each stratum (column) counts in each stratum's mean (row)."""

    def learns_from_labels(self, task: Task) -> bool:
        return True

    def next_round_size(self, n_labels: int) -> int:
        return self.round_size

    def fit(
        self, task: Task, labels: Labels, previous: Fit | None, rng: np.random.Generator
    ) -> Fit:
        old = previous.state if previous else {}
        state = dict(self.for_all_rows(self._strata(task, labels, old, rng), task))
        stratum, d, smoothing = state["stratum"], task.frame.d, self.smoothing()
        held_out = held_out_labels(labels, state).usable()
        state["stratum_mean"], state["stratum_std"] = stratum_moments(
            task, Cells(stratum, np.zeros_like(stratum), smoothing), held_out
        )
        cells = Cells(stratum, sides(task.targets[0]), smoothing)
        beliefs = cell_beliefs(task, cells, held_out)
        # A cell is chosen by p_b * sigma_b, and a row within it uniformly.
        sigma = np.sqrt(cells.average(spread(task.targets, beliefs, d) ** 2, d))
        return Fit(
            beliefs,
            with_floor(sigma[cells.of_row], d, self.floor),
            emphasis=learning_emphasis(len(labels.rows)),
            state=state,
            order=np.argsort(np.argsort(sigma)).astype(np.float32)[cells.of_row],
        )

    def for_all_rows(self, state: State, task: Task) -> State:
        """The state, with a stratum also for the rows that were added since."""
        if len(state.get("stratum", ())) == task.n_rows:
            return state
        return {**state, "stratum": self.strata_of(state, task).astype(np.int16)}

    def _strata(self, task: Task, labels: Labels, old: State, rng: np.random.Generator) -> State:
        """The old strata, or new ones after `refit_every` labels or a change in the seed labels."""
        counts = np.array([len(labels.rows), labels.is_seed.sum()])
        if old:
            n_new, n_new_seeds = np.abs(counts - old["labels_at_refit"])
            if n_new < self.refit_every and not n_new_seeds:
                return old
        learning = labels.where(np.zeros(len(labels.rows), bool))
        if self.learns_from_labels(task):
            usable = labels.usable()
            usable = usable.where(relevant_rows(task.targets[0])[usable.rows])
            learning = _learning_half(usable, old.get("learning_rows", learning.rows), rng)
        strata = self.learn_strata(task, learning, rng)
        return {**strata, "learning_rows": learning.rows, "labels_at_refit": counts}

    def published(self, task: Task, history: History, measure: Measure) -> Published:
        if not (state := history.latest_state()):
            return Published(np.nan, np.nan, "There are no strata yet. Ask for some rows first.")
        stratum = self.for_all_rows(state, task)["stratum"]
        labels, relevant = held_out_labels(history.labels, state), relevant_rows(measure)
        labels = labels.where(relevant[labels.rows])
        # Rows were drawn uniformly only within a side of the target, and a measure of one class
        # knows how many rows are on each side of its own.
        side = sides(task.targets[0]) + 4 * predicted_positive(measure)
        cells = Cells(stratum, side, self.smoothing())
        sizes = task.frame.d * measure.weight * relevant
        mass = cells.label_masses(sizes, labels.rows, measure.weight[labels.rows])
        if mass is None:
            return Published(
                np.nan,
                np.nan,
                "The stratified formula needs a label that did not make the strata: where it "
                "applies, one each among rows predicted positive and not, and among heavy and "
                "light rows. Label more rows.",
            )
        note = "The strata's means, weighted by the strata's sizes (Katariya et al., Eq. 3)."
        if labels.is_seed.any():
            note += " It pools seed labels with drawn ones, so it shares some of their bias."
        totals = measure.totals(Tally.of(labels.rows, labels.values, mass))
        return Published(measure.value(totals), np.nan, note)


def held_out_labels(labels: Labels, state: State) -> Labels:
    """The labels that did not make the strata."""
    return labels.where(~np.isin(labels.rows, state["learning_rows"]))


def _learning_half(labels: Labels, before: Ints, rng: np.random.Generator) -> Labels:
    """Half of the labels: those that made the last strata, topped up at random from all others.

    So the oldest labels, which are the biased seed labels, leave the held-out half over time.
    """
    chosen = np.isin(labels.rows, before)
    missing = max(len(chosen) // 2 - int(chosen.sum()), 0)
    chosen[rng.choice(np.flatnonzero(~chosen), missing, replace=False)] = True
    return labels.where(chosen)
