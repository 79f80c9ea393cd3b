"""The default method: learn each row's label, and draw where the beliefs are least sure."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewlabels.inference import design
from fewlabels.inference.judged_rows import phase_of, with_best_share
from fewlabels.inference.tail import DRAW_POWER, Tail
from fewlabels.methods.auto.aiming import contest_weights
from fewlabels.methods.auto.classes import believe_classes
from fewlabels.methods.auto.contenders import believe_battles, believe_votes
from fewlabels.methods.auto.imagined import believe_imagined, order_imagined
from fewlabels.methods.auto.judged import believe_amounts, believe_ratings
from fewlabels.methods.auto.peers import believe_peers
from fewlabels.methods.auto.predictors import MOST_MODELS
from fewlabels.methods.auto.remembering import Remembered, remember
from fewlabels.methods.auto.values import believe_values
from fewlabels.methods.auto.verdicts import where_asked, with_judges
from fewlabels.methods.base import TRUST, Method, Task
from fewlabels.questions.base import LabelType
from fewlabels.questions.scale import Scale
from fewlabels.records import Beliefs, Fit, Floats, Ints, Labels

# However sure the beliefs are of a row, it is drawn at some share of the average rate: the floor.
LEAST_FLOOR = 0.3  # for beliefs that are wrong
SURPRISE_COST, FIRST_LOOK = 0.4, 100  # see `_weights`
TAIL_HEDGE = 0.05  # of the floor is spread over all rows, even where positives are very rare
LIST_LEARNING = 0.25  # labels improve beliefs about lists far less than those about classes
UNIFORM = 0.02  # of the draws go to any row, so that other metrics can be read later
UNTESTED = 0.4  # of the draws ignore other pools' labels, until this one has any to test them on
UNTESTED_EMPHASIS = 0.4  # and that round counts for less, as its beliefs may be badly wrong
JUDGED_EMPHASIS = 1.5  # of a round with verdicts, over one before the judge was run
HORIZON, MOST_TARGETS = 200, 3  # the labels that a study is taken to go on for, and for what


@dataclass(frozen=True)
class Auto(Method):
    label_types = (LabelType,)
    uses_verdicts = uses_costs = True

    def fit(
        self, task: Task, labels: Labels, previous: Fit | None, rng: np.random.Generator
    ) -> Fit:
        tail, n_labels = _tail(task), int(np.count_nonzero(task.frame.d[labels.rows]))
        (beliefs, trust), before = _remember(task, labels, tail, rng)
        plain, phase, d = task, None, task.frame.d
        if (verdicts := task.verdicts) is not None:
            phase = phase_of(verdicts.chance, verdicts.asked, d, _order(task, before), before)
            # A system's rows are a small slice, which gains nothing from resting on the judge's.
            targets = () if task.contest or task.systems else task.targets[:MOST_TARGETS]
            phase = with_best_share(phase, targets, beliefs, d, n_labels + HORIZON)
            task = replace(task, frame=replace(task.frame, d=d * phase.weight))
        weights = _weights(task, beliefs, tail, n_labels)
        if is_untested := len(labels.rows) and not n_labels:
            afresh = _believe(task, labels.rows[:0], labels.values[:0], tail)
            weights += UNTESTED * (_weights(task, afresh, tail, 0) - weights)

        curve = None if previous is None else previous.state.get("depletion")
        if curve is None and task.contest and not (len(labels.rows) or task.verdicts):
            curve = design.depletion_curve(weights[d > 0])
        elif curve is None:
            # From the design that no label has touched, as emphasis must ignore their values.
            blank = _believe(task, labels.rows[:0], labels.values[:0], tail, hedged=False)
            curve = design.depletion_curve(_weights(plain, blank, tail, 0)[d > 0])
        n_drawn = np.count_nonzero(task.frame.d[labels.rows[~labels.is_seed]])
        pace = LIST_LEARNING if task.label_type.is_list else 1
        emphasis = design.learning_emphasis(n_labels) ** pace * float(np.interp(n_drawn, *curve))
        emphasis *= UNTESTED_EMPHASIS if is_untested else 1
        emphasis *= 1 if phase is None else JUDGED_EMPHASIS
        state = {"depletion": curve, TRUST: np.array([trust])}
        return Fit(beliefs, weights, emphasis, state, _by_cost(task, _order(task, beliefs)), phase)

    def believe(self, task: Task, labels: Labels, rng: np.random.Generator) -> Beliefs:
        return _remember(task, labels, _tail(task), rng)[0].beliefs


def _remember(
    task: Task, labels: Labels, tail: Tail | None, rng: np.random.Generator
) -> tuple[Remembered, Beliefs]:
    """With the verdicts, and without. Where every row has one, nothing needs the second."""
    usable, verdicts = labels.usable(), task.verdicts
    order = rng.permutation(len(usable.rows))

    def learn(task: Task) -> Remembered:
        believe = partial(_believe, task, tail=tail)
        return remember(task, usable.rows[order], usable.values[order], believe)

    informed = learn(task if verdicts is None else with_judges(task, verdicts))
    if verdicts is None or verdicts.asked[task.frame.d > 0].all():
        return informed, informed.beliefs
    before = learn(task).beliefs
    return informed._replace(beliefs=where_asked(verdicts, informed.beliefs, before)), before


def _believe(
    task: Task, rows: Ints, values: Floats, tail: Tail | None, hedged: bool = True
) -> Beliefs:
    first = partial(_first_beliefs, task, rows, values, tail, hedged)
    if task.label_type.is_list:
        return first()
    if task.systems is not None:
        is_battle = len(task.systems.sides) == 2
        return (believe_battles if is_battle else believe_peers)(task, rows, values, first())
    is_crowd = len(task.models) > (1 if task.contest else MOST_MODELS)
    if not (is_crowd and task.n_classes > 1 and task.label_type.has_classes) or tail is not None:
        return first()
    has_more = task.hint is not None or task.outputs.confidence() is not None
    return believe_votes(task, rows, values, first() if has_more or task.features().names else None)


def _first_beliefs(
    task: Task, rows: Ints, values: Floats, tail: Tail | None, hedged: bool
) -> Beliefs:
    if task.label_type.is_list:
        return believe_imagined(task, rows, values)
    if task.label_type.has_classes:
        return believe_classes(task, rows, values, tail, hedged)
    if isinstance(task.label_type, Scale):
        return believe_ratings(task, rows, values)
    if task.outputs.kind != "model":
        return believe_amounts(task, rows, values)
    return believe_values(task, rows, values)


def _tail(task: Task) -> Tail | None:
    return Tail.of(task.targets[0].parts[0], task.frame.d)


def _weights(task: Task, beliefs: Beliefs, tail: Tail | None, n_labels: int) -> Floats:
    """Those that make the interval narrowest, which are flatter than those of least variance.

    At its end the variance is `sum((spread**2 + x * k * reach**2) / chance)`, and the margin `x`
    goes with `mean spread / sqrt(labels)`. The best chance is the root of that numerator.
    """
    d = task.frame.d
    if task.contest is not None:
        return contest_weights(task.contest, beliefs, d, task.cost, is_blank=not n_labels)

    def scaled(priority: Floats, total: float) -> Floats:
        return priority * (total / float(d @ priority or np.inf))

    spread, reach, doubt = design.stakes(task.targets, beliefs, d)
    if tail is not None:
        faded = scaled(reach, 1) * tail.fade**DRAW_POWER
        doubt /= float(d @ faded) or 1
        reach = scaled(faded, 1 - TAIL_HEDGE) + scaled(reach, TAIL_HEDGE)
    floor = np.sqrt(LEAST_FLOOR**2 + SURPRISE_COST / (doubt * np.sqrt(n_labels + FIRST_LOOK)))
    priority = np.hypot(scaled(spread, 1), scaled(reach, floor))
    if task.cost is not None:  # the least variance for the cost (Cochran 1977, theorem 5.6)
        priority /= np.sqrt(task.cost)
    return design.with_floor(priority, d, UNIFORM)


def _by_cost(task: Task, order: Floats) -> Floats:
    """Rows that tie go by their cost, so that each round gets its share of the dear ones."""
    if task.cost is None:
        return order
    band = np.searchsorted(np.quantile(task.cost, [0.25, 0.5, 0.75]), task.cost)
    finer: Floats = (np.unique(order, return_inverse=True)[1] + band / 4).astype(np.float32)
    return finer


def _order(task: Task, beliefs: Beliefs) -> Floats:
    """By prediction and then by belief, so that a round cancels what the beliefs get wrong."""
    if task.systems is not None:  # and before that by system, so that each gets its share
        within = np.unique(_order(replace(task, systems=None), beliefs), return_inverse=True)[1]
        places: Floats = task.systems.sides[0] + within / (within.max() + 1)
        return places.astype(np.float32)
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
