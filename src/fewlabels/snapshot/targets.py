"""What a study spends its labels on, and the task that this sets its method."""

from __future__ import annotations

from dataclasses import replace

from fewlabels.methods.base import Contest, Method, Task
from fewlabels.methods.registry import make_method
from fewlabels.metrics.measure import Measure
from fewlabels.metrics.registry import find_metric
from fewlabels.snapshot.candidates import candidate_names, candidates_of, has_battles
from fewlabels.snapshot.columns import study_slices
from fewlabels.snapshot.costs import row_costs
from fewlabels.snapshot.quantity import Quantity, measure_of
from fewlabels.snapshot.rows import StudyRows
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.systems import systems_of


def targets(snapshot: Snapshot) -> tuple[Measure, ...]:
    """A study of systems is about each of them too, and one of battles about nothing else."""
    settings = snapshot.settings
    quantities, of_each = aims(snapshot), list[Measure]()
    for quantity in quantities if settings.roles.system else ():
        if quantity.slice is None and not (has_battles(snapshot) and _needs_model(quantity)):
            of_each += candidates_of(snapshot, quantity).measures
    if has_battles(snapshot):
        quantities = list(filter(_needs_model, quantities))
    return (*(measure_of(snapshot, quantity) for quantity in quantities), *of_each)


def _needs_model(quantity: Quantity) -> bool:
    return find_metric(str(quantity.metric)).needs_model


def aims(snapshot: Snapshot) -> list[Quantity]:
    """The study's metrics on the whole pool, and then on each slice that it aims at."""
    settings = snapshot.settings
    quantities = [Quantity(metric) for metric in settings.metrics]
    if settings.aim_per_class:
        classes = settings.label_type.offered
        quantities[:1] = [replace(quantities[0], pos_label=label) for label in classes]
    if settings.aim_at_difference:
        first, *others = snapshot.model_names or [""]
        others = others or [first]  # a lone model is refused when it is measured
        quantities = [
            replace(q, model=model, baseline=first) for q in quantities for model in others
        ]
    if settings.aim_by is not None:
        slices = study_slices(snapshot, settings.aim_by)
        quantities += [replace(q, slice=one) for one in slices for q in quantities]
    return quantities


def study_method(study: StudyRows) -> Method:
    return make_method(study.settings.method, study.settings.method_options)


def study_task(snapshot: Snapshot) -> Task:
    return Task(
        tuple(map(snapshot.outputs, range(len(snapshot.model_names) or 1))),
        snapshot.label_type,
        snapshot.frame(),
        targets(snapshot),
        snapshot.features,
        snapshot.hint(),
        snapshot.method_cache(),
        other_questions=snapshot.other_outputs,
        cost=row_costs(snapshot),
        verdicts=snapshot.verdicts,
        systems=systems_of(snapshot),
        contest=_contest(snapshot),
    )


def _contest(snapshot: Snapshot) -> Contest | None:
    if (within := snapshot.settings.best_within) is None or len(candidate_names(snapshot)) < 2:
        return None
    candidates = candidates_of(snapshot, Quantity())
    return Contest(candidates, within, lambda: snapshot.before_review.evidence)
