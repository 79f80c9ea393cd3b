"""Estimates of a study's metrics, named as the user knows them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from fewlabels.analysis.counts import with_count
from fewlabels.analysis.judges import judge_figures, judge_notes
from fewlabels.analysis.labeler_notes import with_labeler_notes
from fewlabels.errors import FewlabelsError
from fewlabels.inference import estimation
from fewlabels.inference.estimation import noted
from fewlabels.inference.notes import ceiling_assumption
from fewlabels.inference.saving import saving_note
from fewlabels.inference.uncertainty import critical_value
from fewlabels.methods.survey import survey_estimate
from fewlabels.metrics.measure import Measure
from fewlabels.records import Outputs
from fewlabels.results import Estimate, Note, Results, figures, notes_of, with_notes
from fewlabels.snapshot.columns import ByColumns, study_slices
from fewlabels.snapshot.judge_view import with_named_judges
from fewlabels.snapshot.quantity import Quantity, measure_of, metric_of, subject
from fewlabels.snapshot.sides import require_fixed_sides
from fewlabels.snapshot.slicing import Bins
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.targets import aims, study_method, study_task


def readable_measure(snapshot: Snapshot, quantity: Quantity) -> Measure:
    """Refuses one whose figure would not mean what its name says."""
    measure = measure_of(snapshot, quantity)
    for one in (quantity.slice, quantity.baseline_slice or quantity.slice):
        require_fixed_sides(snapshot, measure.name, one and one.rows)
    return measure


def estimate(snapshot: Snapshot, quantity: Quantity, estimator: str = "default") -> Estimate:
    snapshot = with_named_judges(snapshot, quantity)
    measure, level = readable_measure(snapshot, quantity), quantity.level
    if estimator == "default":
        result = estimate_measure(snapshot, measure, level)
    elif estimator == "published":
        result = _published(snapshot.before_review, measure, level)
    else:
        raise FewlabelsError(f'estimator is "default" or "published", not {estimator!r}.')
    ends = result.value, result.low, result.high
    judges = judge_figures(snapshot, quantity, measure, *ends, level)
    notes = [
        *(
            Note(text, "alarm")
            for part in measure.parts
            for text in renumbering_notes(snapshot, part.outputs)
        ),
        *reading_notes(measure),
        *judge_notes(snapshot, measure, judges),
    ]
    if snapshot.verdicts is not None and _is_main(snapshot, quantity, measure):
        notes += _agreement_notes(snapshot, snapshot.verdicts.judges, level)
    # A saving would count the reviews, and forget the first answers.
    if (
        estimator == "default"
        and not (snapshot.is_reviewed or snapshot.evidence.unreached.any())
        and _is_main(snapshot, quantity, measure)
    ):
        saving = saving_note(snapshot.evidence, measure, result, len(aims(snapshot)) > 1)
        notes += [saving] if saving else []
    notes += notes_of(result)
    result = replace(
        with_notes(result, notes),
        **subject(snapshot, measure),
        slice=quantity.slice_name,
        judges=judges,
        n_outside_labels=snapshot.n_outside_labels,
    )
    if snapshot.settings.roles.weight:  # a share of the weight is no number of rows
        return result
    return with_count(result, snapshot, measure, metric_of(snapshot, quantity).words)


def _agreement_notes(snapshot: Snapshot, judges: Sequence[Outputs], level: float) -> list[Note]:
    notes, metric = [], snapshot.label_type.agreement_metrics(False)[0]
    for judge in judges:
        with suppress(FewlabelsError):
            found = estimate(snapshot, quantity := Quantity(metric, model=judge.name, level=level))
            lowest, highest = measure_of(with_named_judges(snapshot, quantity), quantity).limits
            # With rare positives, the labels may say next to nothing of the other rows.
            if found.high - found.low < (highest - lowest) / 2:
                value, interval = figures(found.value, found.low, found.high)
                text = (
                    f'Against the labels, judge "{judge.name}" has {metric} {value} ({interval}).'
                )
                notes.append(Note(text, "judge", found.value))
    return notes


def estimate_measure(snapshot: Snapshot, measure: Measure, level: float) -> Estimate:
    """With all that bears on its interval. Every cell of a table comes from here."""
    if not measure.needs_labels:
        return estimation.estimate(snapshot.before_review.evidence, measure, level)
    result = estimation.estimate(snapshot.evidence, measure, level)
    return with_labeler_notes(snapshot, measure, result)


def _is_main(snapshot: Snapshot, quantity: Quantity, measure: Measure) -> bool:
    """Whether this is what the study spends its labels on before all else."""
    if quantity.slice or measure.name != snapshot.settings.metrics[0] or not measure.needs_labels:
        return False
    main = measure_of(snapshot, aims(snapshot)[0])
    is_like = len(main.parts) == len(measure.parts)
    return is_like and subject(snapshot, main) == subject(snapshot, measure)


def estimate_by(
    snapshot: Snapshot, quantity: Quantity, column: ByColumns, bins: Bins, worst_first: bool = False
) -> Results[Estimate]:
    slices = study_slices(snapshot, column, bins)
    snapshot = with_named_judges(snapshot, quantity)
    found = [estimate(snapshot, replace(quantity, slice=one)) for one in slices]
    if worst_first:
        direction = measure_of(snapshot, quantity).parts[0].direction or 1
        found.sort(key=lambda one: math.inf if math.isnan(one.value) else direction * one.value)
    return Results(found)


def reading_notes(measure: Measure) -> list[Note]:
    """How to read the figure."""
    first, *others = measure.parts
    if not (others and first.direction) or others[0].outputs.name == first.outputs.name:
        return first.readings()
    side = "Above" if first.direction > 0 else "Below"
    text = f"{side} 0, {first.outputs.name} is better than {others[0].outputs.name}."
    return [Note(text, "reading"), *first.readings()]


def _published(snapshot: Snapshot, measure: Measure, level: float) -> Estimate:
    evidence = snapshot.evidence
    if evidence.frame.part is not None:
        raise FewlabelsError(
            "No published formula is for a pool that grew. Leave out estimator= (--estimator)."
        )
    blank = estimation.blank_estimate(evidence, measure, level)
    if not blank.n_labels:
        return noted(blank, "Undefined: there are no labels yet.")
    history = replace(evidence.history, labels=snapshot.pool_labels)
    value, error, note = survey_estimate(evidence, measure) or study_method(snapshot).published(
        study_task(snapshot), history, measure
    )
    if math.isnan(value):
        return noted(blank, f"Undefined: {measure.undefined}.", note)
    if not error > 0:  # an error of 0 only says that the sample has shown no variety yet
        caveat = (
            "It comes with no interval, and seed labels can bias it. The default has neither fault."
        )
        return noted(replace(blank, value=value), note, caveat)
    reach = critical_value(level) * error
    low, high = np.clip([value - reach, value + reach], *measure.limits).tolist()
    caveat = "This is the published interval, which is too narrow when errors are rare."
    return noted(
        replace(blank, value=value, low=low, high=high, std_error=error),
        note,
        caveat,
        *ceiling_assumption(measure),
    )


def usual_metrics(snapshot: Snapshot) -> list[str]:
    """The study's metrics, then those that people expect beside them."""
    settings, label_type, kind = snapshot.settings, snapshot.label_type, snapshot.outputs().kind
    usual = label_type.agreement_metrics if kind == "judge" else label_type.usual_metrics
    companions = () if kind == "none" else usual(settings.positive is not None)
    more = (name for name in companions if name not in settings.metrics)
    more = (name for name in more if applies(snapshot, Quantity(name)))
    return list(dict.fromkeys([*settings.metrics, *more]))


def applies(snapshot: Snapshot, quantity: Quantity) -> bool:
    with suppress(FewlabelsError):
        readable_measure(snapshot, quantity)
        return True
    return False


def usual_class_metrics(snapshot: Snapshot) -> list[str]:
    """Those that people expect for each class."""
    kind = snapshot.outputs().kind
    return ["prevalence"] * (kind != "model") + ["precision", "recall", "f1"] * (kind != "none")


def renumbering_notes(snapshot: Snapshot, outputs: Outputs | None = None) -> list[str]:
    """What must be said before any figure, where a model seems to number its classes otherwise."""
    labels, outputs = snapshot.pool_labels, outputs or snapshot.outputs()
    if outputs.has_verdict is not None:
        labels = labels.where(outputs.has_verdict[labels.rows])
    said, label_type = outputs.prediction[labels.rows], snapshot.label_type
    find = partial(label_type.renumbering_note, labels.values, said, outputs.name)
    note = outputs.kept("renumbering", find, (labels.rows.tobytes(), labels.values.tobytes()))
    return [note] if note else []
