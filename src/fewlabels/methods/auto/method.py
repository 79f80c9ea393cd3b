"""The default method: learn each row's label, and draw where the beliefs are least sure."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewlabels.inference import design
from fewlabels.inference.judged_rows import phase_of, with_best_share
from fewlabels.inference.tail import DRAW_POWER, Tail
from fewlabels.methods.auto.aiming import contest_weights
from fewlabels.methods.auto.believers import believer
from fewlabels.methods.auto.remembering import Remembered, remember
from fewlabels.methods.base import TRUST, Method, Task
from fewlabels.questions.base import LabelType
from fewlabels.records import ALL, Beliefs, Fit, Floats, Ints, Labels, Verdicts

# However sure the beliefs are of a row, it is drawn at some share of the average rate: the floor.
LEAST_FLOOR = 0.3  # for beliefs that are wrong
SURPRISE_COST, FIRST_LOOK = 0.4, 100  # see `_weights`
TAIL_HEDGE = 0.05  # of the floor is spread over all rows, even where positives are very rare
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
        pace = believer(task).pace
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

    informed = learn(task if verdicts is None else _with_judges(task, verdicts))
    if verdicts is None or verdicts.asked[task.frame.d > 0].all():
        return informed, informed.beliefs
    before = learn(task).beliefs
    # Most labels are of judged rows, so only those can teach what a gap means.
    asked = np.flatnonzero(verdicts.asked)
    beliefs = Beliefs.joined([(ALL, before), (asked, informed.beliefs.of(asked))], task.n_rows)
    return informed._replace(beliefs=beliefs), before


def _with_judges(task: Task, verdicts: Verdicts) -> Task:
    """As if they had been among the study's models from the start."""
    first, *others = task.models
    kept = [first] * (first.kind != "none" or believer(task).needs_first)
    cache = task.cache.setdefault("with judges", {})
    return replace(task, models=(*kept, *verdicts.judges, *others), cache=cache)


def _believe(
    task: Task, rows: Ints, values: Floats, tail: Tail | None, hedged: bool = True
) -> Beliefs:
    return believer(task).believe(task, rows, values, tail, hedged)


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
    order = believer(task).order(task, beliefs).astype(np.float32)
    if task.systems is None:
        return order
    within = np.unique(order, return_inverse=True)[1]  # first by system, so each gets its share
    places: Floats = task.systems.sides[0] + within / (within.max() + 1)
    return places.astype(np.float32)
