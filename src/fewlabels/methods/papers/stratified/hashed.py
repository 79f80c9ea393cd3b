"""Katariya et al.'s loop, with strata from learned hyperplanes: `seqproj`, `bre` and a base."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from fewlabels.methods.base import Task, option
from fewlabels.methods.papers.feature_vector import FeatureVector
from fewlabels.methods.papers.hashing import reconstruction, sequential_projection
from fewlabels.methods.papers.hashing.codes import hamming_smoothing, hash_rows
from fewlabels.methods.papers.row_accuracy import accuracies
from fewlabels.methods.papers.stored_state import State
from fewlabels.methods.papers.stratified.loop import Stratified
from fewlabels.records import Floats, Ints, Labels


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
