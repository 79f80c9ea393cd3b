"""Which beliefs `auto` has about which labels, and the order in which it then draws the rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fewlabels.inference.tail import Tail
from fewlabels.methods.auto.classes import believe_classes
from fewlabels.methods.auto.contenders import believe_battles, believe_votes
from fewlabels.methods.auto.imagined import believe_imagined, order_imagined
from fewlabels.methods.auto.judged import believe_amounts, believe_ratings
from fewlabels.methods.auto.peers import amounts_by_peers, classes_by_peers
from fewlabels.methods.auto.predictors import MOST_MODELS
from fewlabels.methods.auto.values import believe_values
from fewlabels.methods.base import Task
from fewlabels.questions.base import LabelType, serving
from fewlabels.questions.classes import Classes
from fewlabels.questions.numbers import Numbers
from fewlabels.questions.scale import Scale
from fewlabels.records import Beliefs, Floats, Ints


class Believer(NamedTuple):
    label_types: tuple[type[LabelType], ...]
    # From the labeled rows, their labels, any rare tail, and whether to doubt the score.
    believe: Callable[[Task, Ints, Floats, Tail | None, bool], Beliefs]
    order: Callable[[Task, Beliefs], Floats]  # a round cancels what neighbours in it get wrong
    pace: float = 1.0  # how fast labels improve the beliefs
    needs_first: bool = False  # it starts from the first outputs, though they be a stand-in


def _classes(task: Task, rows: Ints, values: Floats, tail: Tail | None, hedged: bool) -> Beliefs:
    is_crowd = len(task.models) > (1 if task.contest else MOST_MODELS)
    by_votes = is_crowd and task.n_classes > 1 and tail is None and task.systems is None
    has_more = task.hint is not None or task.outputs.confidence() is not None
    if by_votes and not (has_more or task.features().names):
        return believe_votes(task, rows, values, None)
    first = believe_classes(task, rows, values, tail, hedged)
    if task.systems is None:
        return believe_votes(task, rows, values, first) if by_votes else first
    revise = believe_battles if len(task.systems.sides) == 2 else classes_by_peers
    return revise(task, rows, values, first)


def _ratings(task: Task, rows: Ints, values: Floats, *_: object) -> Beliefs:
    return amounts_by_peers(task, rows, values, believe_ratings(task, rows, values))


def _numbers(task: Task, rows: Ints, values: Floats, *_: object) -> Beliefs:
    believe = believe_values if task.outputs.kind == "model" else believe_amounts
    return amounts_by_peers(task, rows, values, believe(task, rows, values))


def _lists(task: Task, rows: Ints, values: Floats, *_: object) -> Beliefs:
    return believe_imagined(task, rows, values)


def _order_classes(task: Task, beliefs: Beliefs) -> Floats:
    prediction = task.outputs.prediction
    wrong = np.einsum("sn,sn->n", beliefs.probability, beliefs.labels != prediction)
    band = np.floor(-16 * np.log(np.clip(wrong, 2e-7, 1)))  # coarse, so that it is small to store
    order: Floats = 256.0 * prediction + band
    return order


def _order_amounts(task: Task, beliefs: Beliefs) -> Floats:
    has_model = task.outputs.kind == "model"
    return task.outputs.prediction if has_model else (beliefs.probability * beliefs.labels).sum(0)


def _order_lists(task: Task, beliefs: Beliefs) -> Floats:
    return (order_imagined if task.outputs.kind == "model" else _order_amounts)(task, beliefs)


BELIEVERS = (  # the first that fits is used
    Believer((Classes,), _classes, _order_classes),
    Believer((Scale,), _ratings, _order_amounts),
    Believer((Numbers,), _numbers, _order_amounts),
)
OF_ANY = Believer((LabelType,), _lists, _order_lists, pace=0.25, needs_first=True)


def believer(task: Task) -> Believer:
    return serving(task.label_type, *BELIEVERS) or OF_ANY
