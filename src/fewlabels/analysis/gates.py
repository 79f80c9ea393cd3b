"""Release gates: pass, fail or undecided, with an error rate that survives repeated checks."""

from __future__ import annotations

import math
from numbers import Real

import numpy as np

from fewlabels.analysis.estimates import checked_level, difference_notes
from fewlabels.analysis.judges import judge_figures, judge_notes
from fewlabels.errors import FewlabelsError
from fewlabels.inference.estimation import FEW_LABELS, estimate
from fewlabels.inference.interval import estimated_totals, possible_range
from fewlabels.inference.sequence import Bounds, sequential_bounds
from fewlabels.inference.totals import Evidence
from fewlabels.metrics.difference import SliceDifference
from fewlabels.metrics.measure import Measure
from fewlabels.results import Check, Verdict
from fewlabels.snapshot.quantity import Quantity, measure_of, subject
from fewlabels.snapshot.snapshot import Snapshot

ROUNDING = 1e-12  # a census that lands on the threshold meets it
FEW_OF_A_CLASS = 5


def check(
    snapshot: Snapshot,
    quantity: Quantity,
    at_least: float | None,
    at_most: float | None,
    confidence_level: float = 0.95,
) -> Check:
    level = checked_level(confidence_level)
    evidence, measure = snapshot.evidence, measure_of(snapshot, quantity)
    _refuse_unsound(measure)
    at_least, at_most = _checked_limits(measure, at_least, at_most)
    bounds = sequential_bounds(evidence, measure, 1 - level)
    usable = bounds.rows[~np.isnan(evidence.values[bounds.rows])]
    n_labels = int(np.count_nonzero(measure.weight[usable]))
    fewest = min(int(np.count_nonzero(part.weight[usable])) for part in measure.parts)
    low, high, notes = bounds.low, bounds.high, difference_notes(measure)
    if not bounds.is_exact and (reason := _too_early(snapshot, evidence, measure, fewest)):
        low, high = possible_range(evidence, measure)
        notes.append(reason)
    if not bounds.is_exact:
        notes += measure.assumptions(estimated_totals(evidence, measure)) if evidence.shares else []
        if measure.rare_tail(evidence.d) is not None:
            notes.append(
                "Positives are very rare, and a check assumes nothing about where misses hide, so "
                "it may take very many labels. Check precision, or read `estimate`."
            )
    judges = judge_figures(snapshot, measure, bounds.value, low, high)
    notes += [note.text for note in judge_notes(snapshot, measure, judges)]
    return Check(
        slice=quantity.slice_name,
        verdict=_verdict(low, high, at_least, at_most),
        metric=measure.name,
        value=bounds.value,
        low=low,
        high=high,
        at_least=at_least,
        at_most=at_most,
        confidence_level=level,
        n_labels=n_labels,
        notes=(*notes, *_answer_notes(evidence, bounds)),
        **subject(snapshot, measure),
    )


def _verdict(low: float, high: float, at_least: float | None, at_most: float | None) -> Verdict:
    least = -math.inf if at_least is None else at_least - ROUNDING
    most = math.inf if at_most is None else at_most + ROUNDING
    if least <= low and high <= most:
        return "pass"
    return "fail" if high < least or most < low else "undecided"


def _refuse_unsound(measure: Measure) -> None:
    if not np.isfinite(measure.limits).all():
        raise FewlabelsError(
            f"{measure.name} has no upper limit, so one row that was not drawn could change it by "
            "any amount, and a check could not keep its error rate. If you know the most that "
            "one row's loss can be, give it as ceiling= (--ceiling). Otherwise use `estimate`."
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
        return f"A check needs at least {FEW_LABELS} labels in completed rounds{in_each}."
    if math.isnan((plain := estimate(evidence, measure, 0.95)).std_error):
        return plain.notes[0]  # what rules out an ordinary interval rules out these bounds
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


def _answer_notes(evidence: Evidence, bounds: Bounds) -> list[str]:
    notes = []
    if bounds.n_waiting and not bounds.is_exact:
        notes.append(
            "Only completed rounds count. Answers that would complete the others: "
            f"{bounds.n_waiting:,}."
        )
    if len(bounds.blanks):
        notes.append(
            f"Rows left blank ({len(bounds.blanks):,}) count at their worst for each bound. "
            "Answer them to narrow it: `ask --outstanding` lists them."
        )
    if n_unsure := int(np.isnan(evidence.values[bounds.rows]).sum()):
        notes.append(
            f'Some answers ({n_unsure:,}) are "can\'t tell". The verdict is about the rows that '
            "can be labeled."
        )
    return notes
