"""Katariya et al.'s loop, with strata from learned hyperplanes: `seqproj`, `bre`, `slogistic`."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from fewlabels.inference.design import spread
from fewlabels.methods.base import FramePlan, Task, option
from fewlabels.methods.papers.feature_vector import FeatureVector
from fewlabels.methods.papers.hashing import reconstruction, sequential_projection, signed_logistic
from fewlabels.methods.papers.hashing.codes import hamming_smoothing, hash_rows
from fewlabels.methods.papers.row_accuracy import accuracies
from fewlabels.methods.papers.stratified import partitions
from fewlabels.methods.papers.stratified.loop import Stratified
from fewlabels.records import Codes, Features, Fit, Floats, Ints, Labels, Outputs, State


@dataclass(frozen=True)
class Hashed(Stratified):
    gamma: float = option(5.0, 0.001, 1_000_000)
    beta: float = option(0.1, 0.001, 1)

    @staticmethod
    @abstractmethod
    def learn_planes(x: Floats, values: Floats, bits: int, rng: np.random.Generator) -> Floats:
        """A learner from `hashing`. The values are not all equal."""

    def learn_strata(self, task: Task, labels: Labels, rng: np.random.Generator) -> State:
        vector = FeatureVector.measure(task)
        x = vector.of_rows(task.features(), task.outputs, labels.rows)
        values = accuracies(task.targets[0], labels)
        planes: Floats = np.zeros((self.bits, x.shape[1] + 1))  # one stratum
        if len(values) and np.ptp(values) > 0:
            planes = self.learn_planes(x, values, self.bits, rng)
        return {**vector.to_state(), "hyperplanes": planes}

    def strata_of(self, state: State, task: Task) -> Ints:
        return hash_rows(state, task.features(), task.outputs)

    def smoothing(self) -> Floats:
        return hamming_smoothing(self.bits, self.gamma, self.beta)


@dataclass(frozen=True)
class SequentialProjection(Hashed):
    learn_planes = staticmethod(sequential_projection.learn)


@dataclass(frozen=True)
class BinaryReconstruction(Hashed):
    learn_planes = staticmethod(reconstruction.learn)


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


class StratifiedFrame(FramePlan):
    """The method's strata. For a metric of one class, each is cut in two by predicting it.

    The strata's weights are then the sums of the frame's `d` (Eq. 14), and a round draws by `d`
    times the stratum's standard deviation, which is the resampling by g / q of section VI.
    """

    def __init__(self, task: Task, fit: Fit, may_scan: bool) -> None:
        self.may_scan, self._task, self._state = may_scan, task, fit.state
        self._means = np.tile(fit.state["stratum_mean"], 2)
        self._cell = self._cells(fit.state["stratum"], task.outputs.prediction)
        n_cells, variance = len(self._means), spread(task.targets, fit.beliefs, task.frame.d) ** 2
        counts = np.maximum(np.bincount(self._cell, minlength=n_cells), 1)
        self._sigma = np.sqrt(np.bincount(self._cell, variance, n_cells) / counts)

    def _cells(self, stratum: Ints, prediction: Codes) -> Ints:
        is_positive = prediction == self._task.targets[0].positive
        return np.asarray(stratum + len(self._state["stratum_mean"]) * is_positive)

    def strata_of(self, features: Features, outputs: Outputs) -> Ints:
        return self._cells(hash_rows(self._state, features, outputs), outputs.prediction)

    def rows_by_stratum(self, n_rows: int) -> Ints:
        """Half go by p_b * sigma_b, and half in equal shares."""
        demand = np.bincount(self._cell, self._task.frame.d, len(self._sigma)) * self._sigma
        shares = demand / (demand.sum() or 1) + 1 / len(np.unique(self._cell))
        return np.asarray(np.ceil(n_rows / 2 * shares).astype(np.int64) + 1)

    def rows_by_partition(self, partition: Ints, n_rows: int) -> Ints:
        seen, sizes = partition >= 0, self._task.frame.sizes
        p_b_u = partitions.stratum_shares(
            partition[seen], self._cell[seen], sizes / sizes.sum(), len(self._sigma)
        )
        return partitions.next_frame(sizes, p_b_u, self._means, self._sigma, n_rows)
