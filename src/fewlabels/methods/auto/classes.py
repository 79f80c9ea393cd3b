"""Beliefs about classes: the predictors and the learners' guesses, weighed on held-out labels."""

from __future__ import annotations

from functools import reduce
from operator import iadd

import numpy as np

from fewlabels.inference.design import class_beliefs
from fewlabels.inference.tail import BELIEF_POWER, Tail
from fewlabels.methods.auto import learners
from fewlabels.methods.auto.leniency import of_classes
from fewlabels.methods.auto.predictors import SCORE_PRIOR, Predictors
from fewlabels.methods.auto.stack import Posterior, Prior, softmax, weigh
from fewlabels.methods.base import Task, cached
from fewlabels.records import Beliefs, Floats, Ints

Readings = list[tuple[float, list[Prior]]]

MOST_CELLS = 2**19  # classes times labels
BLOCK = 2**18  # classes times rows
MOST_CLASS_TERMS = 12
FEWEST_TO_LEARN = 15
FEWEST_FOR_LENIENCY = 10
LEARNER_PRIOR = Prior(1.0, 3.0, never_negative=True)
ERROR_NOISE = 10.0  # errors are far harder to foretell than classes
NEGLIGIBLE = 0.1  # a learner that moves the logits by less is not worth running on every row
MIN_POSTERIOR = 0.01
# Three readings of the score: it means what it says, it means nothing, it is backwards. Each has
# its prior chance, and priors that replace those of the first few predictors.
READINGS: Readings = [
    (0.85, []),
    (0.12, [Prior(0, 0.1), Prior(0, 0.05), Prior(1, 1.5)]),
    (0.03, [Prior(-0.5, 0.6), Prior(0, 0.2), Prior(1, 3)]),
]
CLASS, NEW_CLASS = Prior(0, 0.5), Prior(0, 2.5)
BINARY_CLASS = Prior(0, 1.0)  # such models are often trained with class weights


def believe_classes(
    task: Task, rows: Ints, values: Floats, tail: Tail | None, hedged: bool
) -> Beliefs:
    """`rows` and their labels come in random order, so that any prefix can stand for them."""
    if task.n_classes == 1:
        return Beliefs(np.zeros((1, 1), np.int16), np.ones((1, task.n_rows), np.float32))
    predictors, prediction = cached(task, Predictors), task.outputs.prediction
    # A row that is not wanted gets the beliefs of the next one that is.
    wanted = np.arange(task.n_rows) if task.wanted is None else np.union1d(task.wanted, rows)
    most = max(MOST_CELLS // task.n_classes, 1000)
    rows, labels = rows[:most], values[:most].astype(np.intp)
    taught = _teach(predictors, rows, labels)
    if taught and task.outputs.kind == "model":
        taught.append(_teach_errors(predictors, prediction, rows, labels))
    if task.outputs.kind != "model" and len(rows) >= FEWEST_FOR_LENIENCY:
        taught.append(cached(task, of_classes).learn_classes(rows, labels == predictors.classes))
    terms = _ClassTerms(predictors, labels)
    offset, *fixed = predictors.at(rows)
    held_out = [learner.held_out for learner in taught]
    evidence = np.array([*fixed, *held_out, *terms.at(prediction[rows])], dtype=np.float64)
    priors = [*predictors.priors, *[LEARNER_PRIOR] * len(taught), *terms.priors]
    if tail is not None:
        # The many rows with tiny scores would swallow the budget, and no sample can say how far
        # to trust those scores. So their odds fade with their rank.
        fading = (BELIEF_POWER * np.log(tail.fade)).astype(np.float32)
        offset = offset + (predictors.classes == tail.positive) * fading[rows]
    chances, weights = _weigh_readings(
        READINGS[: None if hedged else 1], evidence, offset, labels, priors
    )
    on_labeled = offset + np.tensordot(weights, evidence, 1)
    of_predictors, of_learners, of_terms = np.split(
        weights.astype(np.float32), np.cumsum([len(fixed), len(taught)]), axis=1
    )
    useful = [
        (weight, learner)
        for weight, learner in zip(of_learners.T, taught, strict=True)
        if chances @ weight * np.ptp(learner.held_out, axis=1).max() > NEGLIGIBLE
    ]
    tables = [(weight, one.table) for weight, one in useful if one.table is not None]
    useful = [(weight, one) for weight, one in useful if one.table is None]
    readings = [
        predictors.logits(own, [(weight[reading], table) for weight, table in tables])
        for reading, own in enumerate(of_predictors)
    ]
    labeled = np.full(task.n_rows, -1)
    labeled[rows] = np.arange(len(rows))

    def believed(block: Ints) -> Beliefs:
        mixture, guesses = [], [one.guess(block) for _, one in useful]
        inside = np.flatnonzero(labeled[block] >= 0)
        for reading, chance in enumerate(chances.tolist()):
            logits = readings[reading](block)
            if tail is not None:
                logits[tail.positive] += fading[block]
            terms.add(logits, of_terms[reading], prediction[block])
            for (weight, _), guess in zip(useful, guesses, strict=True):
                logits += weight[reading] * guess
            logits[:, inside] = on_labeled[reading][:, labeled[block[inside]]]
            mixture.append(softmax(logits, chance))
        return class_beliefs(reduce(iadd, mixture), prediction[block])

    step = max(1, BLOCK // task.n_classes)
    parts = list(map(believed, np.split(wanted, range(step, len(wanted), step))))
    probability = np.hstack([part.probability for part in parts])
    shared = len(parts[0].labels) == task.n_classes
    candidates = parts[0].labels if shared else np.hstack([part.labels for part in parts])
    place = np.searchsorted(wanted, np.arange(task.n_rows)).clip(max=len(wanted) - 1)
    return Beliefs(Beliefs(candidates, probability).labels_of(place), probability.take(place, 1))


def _teach(predictors: Predictors, rows: Ints, labels: Ints) -> list[learners.Learner]:
    if predictors.points is None or predictors.graph is None or len(rows) < FEWEST_TO_LEARN:
        return []
    targets = (labels == predictors.classes) - predictors.share[:, None]
    return [
        learners.by_distance(predictors.points, rows, targets),
        learners.by_graph(predictors.graph, rows, targets),
    ]


def _teach_errors(
    predictors: Predictors, prediction: Ints, rows: Ints, labels: Ints
) -> learners.Learner:
    """Where the model is right more often than its score says. The features may tell that, as
    with one weak source, and yet not tell the class.
    """
    assert predictors.points is not None
    offset, score = predictors.at(rows)[:2]
    expected = softmax(offset + SCORE_PRIOR.mean * score)[prediction[rows], np.arange(len(rows))]
    excess = (labels == prediction[rows]) - expected
    right = learners.by_distance(predictors.points, rows, excess[None] - excess.mean(), ERROR_NOISE)

    def for_prediction(values: Floats, wanted: Ints) -> Floats:
        guesses = predictors.zeros(wanted)
        guesses[prediction[wanted], np.arange(len(wanted))] = values[0]
        return guesses

    return learners.Learner(
        for_prediction(right.held_out, rows),
        lambda wanted: for_prediction(right.guess(wanted), np.asarray(wanted)),
    )


def _weigh_readings(
    readings: Readings, evidence: Floats, offset: Floats, labels: Ints, priors: list[Prior]
) -> tuple[Floats, Floats]:
    """The chance of each reading of the score that is still credible, and its weights."""
    fits: list[Posterior] = []
    for _, changed in readings:
        reading = [*changed, *priors[len(changed) :]]
        start = fits[-1].weights if fits and len(labels) else None
        fits.append(weigh(evidence, offset, labels, reading, start))
    odds = np.log([chance for chance, _ in readings]) + [fit.log_evidence for fit in fits]
    chances = softmax(odds)
    credible = chances > MIN_POSTERIOR
    return softmax(odds[credible]), np.array([fit.weights for fit in fits])[credible]


class _ClassTerms:
    """For the commonest labels: how likely the class is, and how far its predictions hold."""

    def __init__(self, predictors: Predictors, labels: Ints) -> None:
        self._classes = predictors.classes
        counts = np.bincount(labels, minlength=len(predictors.classes))
        self._common = np.argsort(-counts, kind="stable")[:MOST_CLASS_TERMS]
        if len(counts) > 10 * MOST_CLASS_TERMS:  # too few of the classes to be worth the time
            self._common = self._common[:0]
        # With two classes, the other terms already span these.
        self._predicted = self._common if len(counts) > 2 else self._common[:0]
        usual = CLASS if len(counts) > 2 else BINARY_CLASS
        self.priors = [NEW_CLASS if predictors.never_predicted[c] else usual for c in self._common]
        self.priors += [CLASS] * len(self._predicted)

    def at(self, prediction: Ints) -> list[Floats]:
        everywhere = np.ones(len(prediction))
        return [(self._classes == c) * everywhere for c in self._common] + [
            (self._classes == c) * everywhere * (prediction == c) for c in self._predicted
        ]

    def add(self, logits: Floats, weights: Floats, prediction: Ints) -> None:
        of_common, of_predicted = np.split(weights, [len(self._common)])
        logits[self._common] += of_common[:, None]
        for code, weight in zip(self._predicted, of_predicted, strict=True):
            logits[code] += weight * (prediction == code)
