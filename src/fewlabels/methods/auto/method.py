"""The default method: learn each row's label, and draw where the beliefs are least sure."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fewlabels.inference import design
from fewlabels.labels.base import LabelType
from fewlabels.labels.scale import Scale
from fewlabels.methods.auto.classes import believe_classes
from fewlabels.methods.auto.imagined import believe_imagined, order_imagined
from fewlabels.methods.auto.judged import believe_amounts, believe_ratings
from fewlabels.methods.auto.values import believe_values
from fewlabels.methods.base import Method, Task
from fewlabels.records import Beliefs, Bools, Fit, Floats, Ints, Labels

# However sure the beliefs are of a row, it is drawn at about this share of the average rate.
# That is what finds hidden errors.
FLOOR = 0.28
# With very rare positives it would swallow the budget, so each prediction has a floor of its own.
RARE_FLOOR, TAIL_FLOOR = 0.12, 0.02
UNIFORM = 0.02  # of the draws go to any row, so that other metrics can be read later


@dataclass(frozen=True)
class Auto(Method):
    label_types = (LabelType,)

    def fit(
        self, task: Task, labels: Labels, previous: Fit | None, rng: np.random.Generator
    ) -> Fit:
        usable = labels.usable()
        shuffled = rng.permutation(len(usable.rows))
        tail = _rare_tail(task)
        rare = tail is not None
        beliefs = _believe(task, usable.rows[shuffled], usable.values[shuffled], rare)
        weights = _weights(task, beliefs, tail)

        curve = None if previous is None else previous.state.get("depletion")
        if curve is None:
            # From the design that no label has touched, as emphasis must ignore their values.
            blank = _believe(task, usable.rows[:0], usable.values[:0], rare, hedged=False)
            curve = design.depletion_curve(_weights(task, blank, tail)[task.frame.d > 0])
        n_drawn = np.count_nonzero(task.frame.d[labels.rows[~labels.is_seed]])
        emphasis = design.learning_emphasis(len(labels.rows)) * float(np.interp(n_drawn, *curve))
        return Fit(beliefs, weights, emphasis, {"depletion": curve}, _order(task, beliefs))


def _believe(task: Task, rows: Ints, values: Floats, rare: bool, hedged: bool = True) -> Beliefs:
    if task.label_type.is_list:
        return believe_imagined(task, rows, values)
    if task.label_type.has_classes:
        return believe_classes(task, rows, values, rare, hedged)
    if isinstance(task.label_type, Scale):
        return believe_ratings(task, rows, values)
    if task.outputs.kind != "model":
        return believe_amounts(task, rows, values)
    return believe_values(task, rows, values)


def _rare_tail(task: Task) -> Bools | None:
    """Where the first target is about very rare positives, the rows predicted not to be one."""
    return task.targets[0].parts[0].rare_tail(task.frame.d)


def _weights(task: Task, beliefs: Beliefs, tail: Bools | None) -> Floats:
    d = task.frame.d

    def scaled(priority: Floats, total: float) -> Floats:
        return priority * (total / float(d @ priority or np.inf))

    spread, reach = design.stakes(task.targets, beliefs, d)
    floor = scaled(reach, FLOOR)
    if tail is not None:
        floor = scaled(reach * tail, TAIL_FLOOR) + scaled(reach * ~tail, RARE_FLOOR)
    return design.with_floor(np.hypot(scaled(spread, 1), floor), d, UNIFORM)


def _order(task: Task, beliefs: Beliefs) -> Floats:
    """By prediction and then by belief, so that a round cancels what the beliefs get wrong."""
    prediction = task.outputs.prediction
    if task.outputs.kind != "model" and not task.label_type.has_classes:
        expected: Floats = (beliefs.probability * beliefs.labels).sum(0).astype(np.float32)
        return expected
    if task.label_type.is_list:
        return order_imagined(task, beliefs)
    if not task.label_type.has_classes:
        return prediction.astype(np.float32)
    wrong = np.einsum("sn,sn->n", beliefs.probability, beliefs.labels != prediction)
    band = np.floor(-16 * np.log(np.clip(wrong, 2e-7, 1)))  # coarse, so that it is small to store
    order: Floats = (256.0 * prediction + band).astype(np.float32)
    return order
