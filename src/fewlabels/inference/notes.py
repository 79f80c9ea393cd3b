"""What an interval leaves out, in words and numbers."""

from __future__ import annotations

import numpy as np

from fewlabels.inference.extremes import extreme_labels
from fewlabels.inference.interval import Interval
from fewlabels.inference.totals import Evidence
from fewlabels.metrics import constants
from fewlabels.metrics.measure import Measure
from fewlabels.records import Codes, Floats, Ints, Tally, is_cant_tell
from fewlabels.results import Note
from fewlabels.values.text import listed

HEAVY_SHARE = 0.1  # of a loss, resting on one row


def missing_answer_notes(evidence: Evidence, measure: Measure) -> list[Note | str]:
    notes: list[Note | str] = []
    unsure = evidence.pool_rows[is_cant_tell(evidence.values[evidence.pool_rows])]
    if measure.weight[unsure].any():
        mass = evidence.answer_mass[unsure] @ measure.weight[unsure]
        share = min(float(mass / (evidence.d @ measure.weight or mass)), 1.0)
        text = (
            f"About {share:.1%} of {measure.binding.counted_in} cannot be labeled "
            '("can\'t tell"), and this figure '
            f"describes the others. {_range(evidence, measure, unsure)}"
        )
        notes.append(Note(text, brief='Rows that cannot be labeled ("can\'t tell") are left out.'))
    if n_gaps := np.count_nonzero(measure.weight[evidence.gaps]):
        answers = "any answers"
        if measure.has_sized_errors:
            answers = f"errors of {constants.SKIPPED_ERROR} times the largest so far"
        text = (
            f"Rows left blank between answered ones ({n_gaps:,}) may be the hard ones, so the "
            f"interval allows for {answers}. Labels for them would narrow it."
        )
        remedy = (
            "`ask --outstanding` (Study.outstanding) lists them. If they were skipped by chance, "
            "say so with `tell --blanks-are-random`."
        )
        notes.append(
            Note(text, "blanks", brief="Widened for rows that were left blank.", remedy=remedy)
        )
    return notes


def unreached_note(evidence: Evidence, measure: Measure) -> Note | None:
    if not evidence.unreached @ measure.weight:
        return None
    if not (size := float(evidence.unreached @ (measure.weight * measure.scope()))):
        return None
    share = size / float(evidence.frame.d @ (measure.weight * measure.scope()))
    ends = "the interval allows for any labels" if measure.is_bounded else "there is no interval"
    text = (
        f"Added rows make up {share:.1%} of this, and no batch with answers was drawn from them. "
        f"So {'the figure is that of the other rows, and ' * (share < 1)}{ends}."
    )
    return Note(text, brief="Added rows have no labels yet.", remedy="Ask for rows and label them.")


def extremes(evidence: Evidence, measure: Measure, rows: Ints) -> list[float]:
    """The metric if these rows, which count as "can't tell", were all right, and all wrong."""
    wrong = measure.wrong_labels(measure.surprising_error(evidence.known))
    return _with_labels(evidence, measure, rows, (measure.outputs.prediction[rows], wrong[rows]))


def _with_labels(
    evidence: Evidence, measure: Measure, rows: Ints, cases: tuple[Codes, Codes]
) -> list[float]:
    totals, known, values = measure.sum(evidence.tallies), measure.totals(evidence.known), []
    for labels in cases:
        added = measure.totals(Tally.of(rows, labels, evidence.answer_mass[rows]))
        value = measure.value(measure.feasible(totals + added, known))
        values.append(float(np.clip(value, *measure.limits)))
    return values


def _range(evidence: Evidence, measure: Measure, rows: Ints) -> str:
    if measure.outputs.kind != "model" or not measure.needs_model:
        ends = extreme_labels(evidence, measure, rows)
        low, high = _with_labels(evidence, measure, rows, ends)
        return f"With the most extreme labels for them, it would be {low:.3g} or {high:.3g}."
    right, wrong = extremes(evidence, measure, rows)
    worst = measure.label_type.worst_case
    return f"Were the model right on them all it would be {right:.3g}; {worst}, {wrong:.3g}."


def heavy_tail_notes(interval: Interval) -> list[Note]:
    measure, value = interval.measure, interval.value
    if not measure.has_sized_errors or measure.direction >= 0 or not value > 0:
        return []
    if (share := interval.uncertainty.largest / value) < HEAVY_SHARE:
        return []
    text = f"One row makes up about {min(share, 1):.0%} of this figure."
    return [Note(text, brief=f"One row makes up over {HEAVY_SHARE:.0%} of the figure.")]


def rare_positive_notes(evidence: Evidence, interval: Interval) -> list[Note]:
    if interval.tail is not None:
        return [interval.tail.assumption()]
    if interval.measure.rare_tail(evidence.d) is None:
        return []
    text = (
        "Positives are very rare, and no score has yet been seen to point to them, so the interval "
        "allows for misses among all the other rows."
    )
    return [Note(text, brief="So rare a class may have misses among all the other rows.")]


def ceiling_assumption(measure: Measure) -> list[Note]:
    if all(part.can_be_gated for part in measure.parts):
        return []
    text = (
        "The interval assumes that no unlabeled row adds far more to this figure than the labeled "
        "ones did. No sample can check that."
    )
    brief = "Assumes that no unlabeled row adds far more than the labeled ones."
    remedy = f"If you know {measure.label_type.ceiling_is}, give that as ceiling= (--ceiling)."
    return [Note(text, "assumption", brief=brief, remedy=remedy)]


def averaged_classes(measure: Measure, totals: Floats, are_all: bool) -> list[Note]:
    """`are_all` says that the pool is known to have no other class."""
    if not measure.averages_classes:
        return []
    names = [measure.label_type.classes[c] for c in np.flatnonzero(measure.averaged(totals))]
    text = f"This averages over the classes {listed(names)}."
    if are_all:
        return [Note(text, "reading")]
    brief = "Assumes that the pool has few or no classes beyond those predicted or seen."
    text += " It assumes that the pool has few or no others, each of which would lower it."
    remedy = "Name every class with `set-classes` (Study.set_classes)."
    return [Note(text, "assumption", brief=brief, remedy=remedy)]
