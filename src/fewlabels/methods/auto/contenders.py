"""A second look at the beliefs, by what many models vote, or what systems have got so far."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fewlabels.inference.design import MOST_CANDIDATES
from fewlabels.methods.auto.stack import Prior, softmax, weigh
from fewlabels.methods.base import Task, cached
from fewlabels.records import Beliefs, Codes, Floats, Ints

BLOCK = 2**20  # terms times labels times rows
MOST_CELLS = 2**22  # terms times labels times labeled rows
SMALLEST_CHANCE = 1e-4
ONE_VOTE = 0.02  # the share of the votes below which it hardly matters how few a class has
KEENNESS = 0.5  # what each label that a model gets right adds to the log of its vote's weight
FEW_BATTLES = 10  # a system with no more is taken to be nearer the average than they say
Terms = Callable[[Ints], Floats]  # of some rows: (terms, labels, rows)


def believe_votes(task: Task, rows: Ints, values: Floats, base: Beliefs | None) -> Beliefs:
    """Classes by all the models' votes. `base` has what the features and the hint add."""
    votes = cached(task, _Votes)
    is_right = votes.said[:, rows] == values
    lead = KEENNESS * is_right.sum(1, dtype=np.float32)
    place = np.full(task.n_rows, -1)
    place[rows] = np.arange(len(rows))
    n_models, n_labels = len(votes.said), len(votes.labels)

    def terms(wanted: Ints) -> Floats:
        labels = Beliefs(votes.labels, lead).labels_of(wanted)
        each = (votes.said[:, None, wanted] == labels).astype(np.float32)
        by_record = np.tensordot(softmax(lead), each, 1)
        inside = np.flatnonzero(place[wanted] >= 0)  # these are guessed without their own labels
        held_out = softmax(lead[:, None] - KEENNESS * is_right[:, place[wanted[inside]]])
        by_record[:, inside] = np.einsum("kn,ksn->sn", held_out, each[:, :, inside])
        by_crowd = np.tensordot(votes.skill, each, 1)
        by_score = np.einsum("kn,ksn->sn", votes.sureness[:, wanted], each)
        shared = [np.log(by_crowd + ONE_VOTE), by_crowd, np.log(by_record + ONE_VOTE), by_record]
        shared += [by_score, _log_chances(base, labels, wanted)]
        own = np.eye(n_labels, dtype=np.float32)[:, :, None].repeat(len(wanted), 2)
        return np.concatenate([np.array(shared, np.float32), own, each])

    priors = [Prior(0.7, 0.4), Prior(1, 1.5), Prior(0.2, 0.3), Prior(0, 1)]
    priors += [Prior(1, 1), Prior(0.2, 0.4), *[Prior(0, 0.3)] * n_labels]
    priors += [Prior(0, 1.2 / np.sqrt(n_models))] * n_models
    return _stacked(task, votes.labels, terms, priors, rows, values)


class _Votes:
    def __init__(self, task: Task) -> None:
        self.said = np.array([model.prediction for model in task.models], np.int16)
        self.sureness = np.zeros(self.said.shape, np.float32)  # over each model's usual
        for said, sureness, model in zip(self.said, self.sureness, task.models, strict=True):
            if model.has_verdict is not None:
                said[~model.has_verdict] = -1
            if (confidence := model.confidence()) is not None and np.nanstd(confidence) > 0:
                centred = (confidence - np.nanmean(confidence)) / np.nanstd(confidence)
                sureness[:] = np.nan_to_num(centred).clip(-3, 3) / len(self.said)
        self.labels: Codes = np.arange(task.n_classes, dtype=np.int16)[:, None]
        if task.n_classes > MOST_CANDIDATES:
            self.labels = _most_voted(self.said, task.n_classes)
        # Before any label, a model that the others seldom agree with is taken to be a poor one.
        some = self.said[:, :: 1 + task.n_rows // 2000]
        agreement = np.array([(some == own).mean(1) for own in some])
        chance = 1 / task.n_classes
        skill = np.maximum((agreement.sum(1) - 1) / (len(some) - 1) - chance, 0.01) ** 2
        self.skill = (skill / skill.sum()).astype(np.float32)


def _most_voted(said: Ints, n_classes: int) -> Codes:
    """(candidates, rows): the classes with most votes, and then others for want of those."""
    spare = (said[0] + 1 + np.arange(MOST_CANDIDATES, dtype=np.int16)[:, None]) % n_classes
    labels = np.sort(np.vstack([said, spare]).astype(np.int16).T, axis=1)
    places = np.arange(labels.shape[1], dtype=np.int16)
    is_first = np.diff(labels, axis=1, prepend=-2) != 0
    run = places - np.maximum.accumulate(places * is_first, axis=1) + 1
    is_spare = (labels - spare[0, :, None]) % n_classes < MOST_CANDIDATES
    counts = (
        (run + 1 - is_spare) * np.roll(is_first, -1, axis=1) * (labels >= 0)
    )  # at each run's end
    best = np.argsort(-counts, axis=1, kind="stable")[:, :MOST_CANDIDATES]
    return np.take_along_axis(labels, best, 1).T


def believe_battles(task: Task, rows: Ints, values: Floats, base: Beliefs) -> Beliefs:
    """With a strength for each system, which starts from what `base` expects of it."""
    assert task.systems is not None
    sides, n_systems = task.systems.sides, len(task.systems.names)
    labels, for_first = np.arange(3, dtype=np.int16)[:, None], np.array([[0.5], [-0.5], [0]], "f4")
    edge = base.probability[0] - base.probability[1]
    own = sides.ravel() % (n_systems + 1)  # the last stands for a row with no system
    sums = np.bincount(own, np.append(edge, -edge), n_systems + 1)
    usual = (sums / (np.bincount(own, minlength=len(sums)) + FEW_BATTLES)).astype(np.float32)

    def terms(wanted: Ints) -> Floats:
        first, second = sides[:, wanted]
        meeting = np.eye(n_systems + 1, n_systems, dtype=np.float32)
        gaps = np.vstack([usual[first] - usual[second], (meeting[first] - meeting[second]).T])
        return np.concatenate([_log_chances(base, labels, wanted)[None], gaps[:, None] * for_first])

    priors = [Prior(0.9, 0.2), Prior(1, 1.5), *[Prior(0, 0.4)] * n_systems]
    return _stacked(task, labels, terms, priors, rows, values)


def _log_chances(base: Beliefs | None, labels: Codes, rows: Ints) -> Floats:
    chances = np.zeros((len(labels), len(rows)), np.float32)
    if base is not None:
        for label, chance in zip(base.labels_of(rows), base.probability[:, rows], strict=True):
            chances += (labels == label) * chance
    logs: Floats = np.log(chances + SMALLEST_CHANCE)
    return logs


def _stacked(
    task: Task, labels: Codes, terms: Terms, priors: list[Prior], rows: Ints, values: Floats
) -> Beliefs:
    beliefs = Beliefs(labels, np.zeros((len(labels), task.n_rows), np.float32))
    matches = beliefs.labels_of(rows) == values
    taught = np.flatnonzero(matches.any(0))[: max(MOST_CELLS // (len(priors) * len(labels)), 1000)]
    evidence = terms(rows[taught]).astype(np.float64)
    weights = weigh(evidence, 0 * evidence[0], matches[:, taught].argmax(0), priors).weights
    wanted = np.arange(task.n_rows) if task.wanted is None else np.union1d(task.wanted, rows)
    for block in np.array_split(wanted, 1 + len(wanted) * len(priors) * len(labels) // BLOCK):
        beliefs.probability[:, block] = softmax(np.tensordot(weights.astype("f4"), terms(block), 1))
    return beliefs
