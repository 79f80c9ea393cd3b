"""Release gates: pass, fail or undecided, with an error rate that survives repeated checks.

`gate_bounds` has all the rules. Every verdict, also a trend's, is `verdict` of those bounds.
"""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np

from fewlabels.analysis.estimates import (
    estimate_measure,
    readable_measure,
    reading_notes,
)
from fewlabels.analysis.judges import judge_figures, judge_notes
from fewlabels.analysis.labeler_notes import REVIEW, disputes, first_blanks, sighted_notes
from fewlabels.errors import FewlabelsError
from fewlabels.inference.estimation import FEW_LABELS, estimate
from fewlabels.inference.notes import unreached_note
from fewlabels.inference.sequence import Bounds, Finished, Reach, sequential_bounds
from fewlabels.inference.totals import Evidence
from fewlabels.metrics.difference import SliceDifference
from fewlabels.metrics.measure import Measure
from fewlabels.records import is_cant_tell
from fewlabels.results import Check, Note, Verdict, counted, notes_of, with_notes
from fewlabels.snapshot.quantity import Quantity, subject
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.text import listed

ROUNDING = 1e-12  # a census that lands on the threshold meets it
FEW_OF_A_CLASS = 5


class Shown(NamedTuple):
    """What a study's labels show of a metric."""

    value: float
    reach: Reach
    n_labels: int
    notes: list[Note]


def check(
    snapshot: Snapshot,
    quantity: Quantity,
    at_least: float | None,
    at_most: float | None,
    leave_out_cant_tell: bool = False,
) -> Check:
    level, measure = quantity.level, readable_measure(snapshot, quantity)
    value, reach, n_labels, notes = gate_bounds(snapshot, measure, level, leave_out_cant_tell)
    at_least, at_most = _checked_limits(measure, at_least, at_most)
    result = Check(
        slice=quantity.slice_name,
        verdict=verdict(reach.low, reach.high, at_least, at_most),
        metric=measure.name,
        value=value,
        low=reach.low,
        high=reach.high,
        at_least=at_least,
        at_most=at_most,
        confidence_level=level,
        n_labels=n_labels,
        **subject(snapshot, measure),
    )
    notes = notes_beside(result.verdict, notes)
    judges = judge_figures(snapshot, quantity, measure, value, reach.low, reach.high, level)
    return with_notes(
        result, [*reading_notes(measure), *judge_notes(snapshot, measure, judges), *notes]
    )


def verdict(low: float, high: float, at_least: float | None, at_most: float | None) -> Verdict:
    least = -math.inf if at_least is None else at_least - ROUNDING
    most = math.inf if at_most is None else at_most + ROUNDING
    if least <= low and high <= most:
        return "pass"
    return "fail" if high < least or most < low else "undecided"


def notes_beside(given: Verdict, notes: list[Note]) -> list[Note]:
    """What stands in a verdict's way changes nothing once there is one."""
    return [note for note in notes if note.kind != "obstacle" or given == "undecided"]


def gate_bounds(
    snapshot: Snapshot, measure: Measure, level: float, leave_out_cant_tell: bool
) -> Shown:
    if not measure.needs_labels:  # so looking again changes nothing
        fixed = estimate_measure(snapshot, measure, max(2 * level - 1, level / 2))
        return Shown(fixed.value, Reach(fixed.low, fixed.value, fixed.value, fixed.high), 0, [])
    evidence = snapshot.evidence.about(measure)
    bounds = sequential_bounds(evidence, measure, 1 - level, leave_out_cant_tell)
    if not bounds.is_census or (len(bounds.unsure) and not leave_out_cant_tell):
        _refuse_unsound(measure)
    usable = bounds.rows[~is_cant_tell(evidence.values[bounds.rows])]
    fewest = min(int(np.count_nonzero(part.weight[usable])) for part in measure.parts)
    reach, notes = bounds.reach, answer_notes(snapshot, measure, bounds, leave_out_cant_tell)
    if not bounds.is_census:
        if reason := _too_early(snapshot, evidence, measure, fewest):
            reach = Reach.of(*bounds.possible)
            notes.insert(0, Note(reason, "obstacle"))
        if unreached := unreached_note(evidence, measure):
            notes.append(replace(unreached, kind="obstacle"))
        notes += measure.assumptions(measure.totals(evidence.known))
        if measure.rare_tail(evidence.d) is not None:
            text = (
                "Positives are very rare, and a check assumes nothing about where misses hide, so "
                "it may take very many labels. A limit on precision takes fewer."
            )
            notes.append(Note(text, "obstacle"))
    notes += sighted_notes(snapshot, measure)
    if skipped := first_blanks(snapshot, measure):
        reach = reach.widened(skipped.down, skipped.up)
        notes.append(skipped.note)
    if (found := disputes(snapshot, measure)) and max(found.moves) > ROUNDING:
        reach = reach.widened(*found.moves, *(bounds.critical * one for one in found.errors))
        text = (
            f"Labelers disagree on {found.words}, and the bounds allow for either to be right. "
            "An expert's review settles that."
        )
        notes.append(Note(text, "obstacle", remedy=REVIEW))
    reach = Reach(*np.clip(reach, *measure.limits).tolist())
    # The bounds also count the labeled rows of a group that the estimate leaves out.
    value = float(np.clip(bounds.value, reach.low, reach.high))
    return Shown(value, reach, int(np.count_nonzero(measure.weight[usable])), notes)


def _refuse_unsound(measure: Measure) -> None:
    """Rows that were not drawn could move these metrics by more than any sample can show."""
    if not all(part.can_be_gated for part in measure.parts):
        raise FewlabelsError(
            f"{measure.name} has no upper limit, so one row that was not drawn could change it by "
            "any amount, and a check could not keep its error rate. If you know "
            f"{measure.label_type.ceiling_is}, give it as ceiling= (--ceiling). Otherwise use "
            "`estimate`."
        )
    if measure.averages_classes and not measure.binding.classes_are_declared:
        raise FewlabelsError(
            f"{measure.name} averages over classes, so a small class that nobody has met yet would "
            f"lower it a lot. This study knows of: {listed(measure.label_type.offered)}. To check "
            "it, first name every class that a label can have, with `fewlabels set-classes STUDY "
            "CLASS...` (Study.set_classes)."
        )


def _checked_limits(
    measure: Measure, at_least: float | None, at_most: float | None
) -> tuple[float | None, float | None]:
    if at_least is None and at_most is None:
        raise FewlabelsError("Give at_least= (--at-least), at_most= (--at-most) or both.")
    lowest, highest = measure.limits
    for name, limit in (("at_least", at_least), ("at_most", at_most)):
        if limit is not None and not (isinstance(limit, Real) and lowest <= limit <= highest):
            raise FewlabelsError(
                f"{name} is {limit!r}, but {measure.name} is a number from {lowest:g} to "
                f"{highest:g} here. Give 90% as 0.9."
            )
    if at_least is not None and at_most is not None and at_least > at_most:
        raise FewlabelsError(f"at_least ({at_least:g}) is above at_most ({at_most:g}). Swap them.")
    least, most = (None if limit is None else float(limit) for limit in (at_least, at_most))
    return least, most


def _too_early(
    snapshot: Snapshot, evidence: Evidence, measure: Measure, n_labels: int
) -> str | None:
    """Why the normal approximation cannot be trusted yet."""
    if n_labels < FEW_LABELS:
        in_each = ", in each slice" * isinstance(measure, SliceDifference)
        return f"A check needs at least {FEW_LABELS} labels in finished batches{in_each}."
    if math.isnan((plain := estimate(evidence, measure, 0.95)).std_error):
        return notes_of(plain)[0].text  # what rules out an interval rules out these bounds
    if measure.averages_classes:
        seen = measure.label_type.rows_by_class(evidence.known.labels[0])
        counts = seen > 0
        for part in measure.parts:
            counts |= (
                part.label_type.rows_by_class(part.outputs.prediction[evidence.unknown > 0]) > 0
            )
        if len(scarce := np.flatnonzero(counts & (seen < FEW_OF_A_CLASS))):
            return (
                f"An average over classes needs {FEW_OF_A_CLASS} labels of each, and "
                f'{len(scarce):,} have fewer, such as "{snapshot.settings.classes[scarce[0]]}".'
            )
    return None


def answer_notes(
    snapshot: Snapshot, measure: Measure, bounds: Bounds | Finished, leave_out_cant_tell: bool
) -> list[Note]:
    notes, unit = [], measure.label_type.unit
    if bounds.n_waiting and not bounds.is_census:
        text = (
            f"Only finished batches count. Label {counted(bounds.n_waiting, f'more {unit}')}, "
            "then check again."
        )
        notes.append(Note(text, "obstacle"))
    if len(bounds.blanks):
        how = "being labeled" if np.isin(bounds.blanks, snapshot.leased).all() else "left blank"
        text = f"{unit.capitalize()}s {how} ({len(bounds.blanks):,}) count at their worst."
        notes.append(Note(text, "obstacle", remedy="`ask --outstanding` lists them."))
    answers = f'"Can\'t tell" answers ({len(bounds.unsure):,})'
    if len(bounds.unsure) and leave_out_cant_tell:
        notes.append(Note(f"{answers} are left out: the verdict is about the other {unit}s."))
    elif len(bounds.unsure):
        remedy = "To leave them out, give --leave-out-cant-tell (leave_out_cant_tell=True)."
        notes.append(Note(f"{answers} count at their worst.", "obstacle", remedy=remedy))
    return notes
