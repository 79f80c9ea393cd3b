"""Beliefs about labels that are lists: how much each of a row's imagined labels is to count.

A label's chance is taken to be that of being imagined, times `exp(weights . terms)`. The weights
are those that best pick each true label out from among its row's imagined ones, which needs no
sum over all possible labels (Ma and Collins 2018, the ranking objective).
"""

from __future__ import annotations

import numpy as np

from fewlabels.methods.auto import learners
from fewlabels.methods.auto.space import coordinates
from fewlabels.methods.auto.stack import Posterior, Prior, softmax, weigh
from fewlabels.methods.base import Task, cached
from fewlabels.questions.lists.imagined import IMAGINED
from fewlabels.records import Beliefs, Floats, Ints, Outputs

MOST_LABELS, MOST_MODELS = 2000, 6
FEWEST_TO_LEARN = 15
SHAPE, SLOPE, LEARNER = Prior(0, 0.35), Prior(0, 0.12), Prior(0, 0.5, never_negative=True)
N_SHAPES, MARK, VERDICT = 8, Prior(0, 1.0), Prior(0.5, 1.0)
WIDTHS = (0.4, 1, 2.5)  # of the priors: how much there is to learn is itself learned
LEARNER_NOISE = 10.0


class _Imagined:
    """What no label changes."""

    def __init__(self, task: Task) -> None:
        self.imagination = task.targets[0].parts[0].imagination()
        traits = self.imagination.traits(np.arange(task.n_rows), IMAGINED)
        self.usual, self.spread = traits.mean(1), np.sqrt(traits.var(1).mean(1))[:, None] + 1e-9
        self.shapes = self.shapes_of(traits, np.arange(task.n_rows))
        others = [model for model in task.models[1:MOST_MODELS] if model.kind != "judge"]
        predictors = np.array([*self.imagination.predictors(others), *self.usual], np.float32)
        predictors -= predictors.mean(1, keepdims=True)
        self.predictors = np.clip(predictors / (predictors.std(1)[:, None] + 1e-6), -3, 3)
        self.points = coordinates(task)
        judges = [model for model in task.models[1:MOST_MODELS] if model.kind == "judge"]
        self.verdicts = [self._traits_by(judge) for judge in judges]

    def _traits_by(self, judge: Outputs) -> Floats:
        """(traits, rows): how far from the usual the judge puts them, and 0 where it did not."""
        traits = np.zeros(self.usual.shape, np.float32)
        rows = np.arange(len(judge.prediction))
        rows = rows if judge.has_verdict is None else rows[judge.has_verdict]
        said = self.shapes_of(self.imagination.traits(rows, judge.prediction[None, rows]), rows)
        traits[:, rows] = said[:2, 0] - said[:2, 0].mean(1, keepdims=True)
        return traits

    def shapes_of(self, traits: Floats, rows: Ints) -> Floats:
        """(terms, candidates, rows). The first two are the traits, as distances from the usual."""
        a, b = np.clip((traits - self.usual[:, None, rows]) / self.spread[:, None], -6, 6)
        none = traits == 0
        shapes = [a, b, a * a / 4, b * b / 4, a * b / 2, *none, none.all(0)]
        return np.array([*shapes, *self.imagination.marks(rows, traits)], np.float32)


def believe_imagined(task: Task, rows: Ints, values: Floats) -> Beliefs:
    """`rows` and their labels come in random order, so that any prefix can stand for them."""
    known = cached(task, _Imagined)
    rows, values = rows[:MOST_LABELS], values[:MOST_LABELS]
    seen = known.shapes_of(known.imagination.traits(rows, values[None]), rows)
    # For each trait, what its slope goes by.
    slopes = np.repeat(known.predictors[None], 2, axis=0)
    priors = [SLOPE] * len(known.predictors)
    for traits in known.verdicts:
        slopes, priors = np.concatenate([slopes, traits[:, None]], axis=1), [*priors, VERDICT]
    if known.points is not None and len(rows) >= FEWEST_TO_LEARN:
        surprises = seen[:2, 0] - seen[:2, 0].mean(1, keepdims=True)
        learner = learners.by_distance(known.points, rows, surprises, LEARNER_NOISE)
        guesses = learner.everywhere(rows)
        slopes, priors = np.concatenate([slopes, guesses[:, None]], axis=1), [*priors, LEARNER]
    shapes = np.concatenate([seen, known.shapes[:, :, rows]], axis=1)
    crossed = shapes[:2, None] * slopes[:, :, None, rows]
    terms = np.concatenate([shapes, *crossed], dtype=np.float64)

    weights = _weights(terms, len(shapes) - N_SHAPES, priors * 2)
    of_shapes, of_slopes = np.split(weights.astype(np.float32), [len(shapes)])
    logits = np.tensordot(of_shapes, known.shapes, 1)
    slope = np.einsum("tj,tjn->tn", of_slopes.reshape(2, -1), slopes)
    logits += np.einsum("tn,tsn->sn", slope, known.shapes[:2])
    return Beliefs(IMAGINED, softmax(logits))


def _weights(terms: Floats, n_marks: int, of_slopes: list[Prior]) -> Floats:
    """The mean over the priors' widths, each counting as far as it explains the labels."""
    offset, first = np.zeros(terms.shape[1:]), np.zeros(terms.shape[2], np.intp)
    fits: list[Posterior] = []
    for width in WIDTHS:
        shape, *slopes = (prior._replace(sd=width * prior.sd) for prior in (SHAPE, *of_slopes))
        priors = [*[shape] * N_SHAPES, *[MARK] * n_marks, *slopes]
        fits.append(weigh(terms, offset, first, priors, fits[-1].weights if fits else None))
    weights, log_evidence = map(np.array, zip(*fits, strict=True))
    mean: Floats = softmax(log_evidence) @ weights
    return mean


def order_imagined(task: Task, beliefs: Beliefs) -> Floats:
    """By what is expected of the first trait and then of the second, coarsely."""
    known = cached(task, _Imagined)
    expected = np.einsum("tsn,sn->tn", known.shapes[:2], beliefs.probability)
    first, second = np.round(4 * (expected + known.usual / known.spread))
    order: Floats = (256 * first + second).astype(np.float32)
    return order
