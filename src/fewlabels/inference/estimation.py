"""From evidence to an Estimate: the value, its interval, and what the reader should know."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fewlabels.inference.extremes import extreme_labels
from fewlabels.inference.interval import Interval, may_lack_rows, possible_range
from fewlabels.inference.notes import (
    averaged_classes,
    ceiling_assumption,
    heavy_tail_notes,
    missing_answer_notes,
    rare_positive_notes,
    unreached_note,
)
from fewlabels.inference.parts import by_part
from fewlabels.inference.totals import Evidence
from fewlabels.inference.uncertainty import critical_value
from fewlabels.metrics.measure import MISSED, Measure
from fewlabels.records import Frame, Tally
from fewlabels.results import Estimate, Note, notes_of, with_notes

FEW_LABELS = 20
SEED_ONLY = (
    "This is a guess from seed labels alone. They were not drawn at random, so it may be far off "
    "and no interval can be given. Ask for rows and label them to get one."
)


def blank_estimate(evidence: Evidence, measure: Measure, confidence_level: float) -> Estimate:
    return Estimate(
        metric=measure.name,
        value=math.nan,
        low=math.nan,
        high=math.nan,
        std_error=math.nan,
        confidence_level=confidence_level,
        n_labels=int(np.count_nonzero(measure.weight[evidence.known.rows])),
    )


def noted(result: Estimate, *notes: Note | str) -> Estimate:
    """Plain text is a caveat."""
    return with_notes(
        result, [*notes_of(result), *(Note(n) if isinstance(n, str) else n for n in notes)]
    )


def estimate(evidence: Evidence, measure: Measure, confidence_level: float) -> Estimate:
    evidence = evidence.about(measure)
    blank = blank_estimate(evidence, measure, confidence_level)
    if not measure.needs_labels:
        return _without_labels(evidence, measure, blank)
    labels = evidence.history.labels
    if not len(labels.rows):
        return noted(blank, "Undefined: there are no answers yet.")
    if not len(labels.usable().rows):
        return noted(blank, 'Undefined: every answer is "can\'t tell".')
    undefined = noted(blank, f"Undefined: {measure.undefined}.")
    if not evidence.shares:
        guess = _guess(evidence, measure)
        if math.isnan(guess) and not len(evidence.pool_rows):
            return noted(blank, "Undefined: no row of this pool has an answer yet.")
        return undefined if math.isnan(guess) else noted(replace(blank, value=guess), SEED_ONLY)

    known = measure.totals(evidence.known)
    if math.isnan(measure.value(known)):
        return undefined
    notes = missing_answer_notes(evidence, measure)
    if evidence.frame.is_whole_pool and not evidence.unknown @ measure.weight > 0:
        exact = measure.value(known)
        result = replace(blank, value=exact, low=exact, high=exact, std_error=0.0)
        notes = [
            Note("Every row that this is about has an answer.", brief=""),
            *averaged_classes(measure, known, are_all=True),
            *measure.caveats(known),
            *notes,
        ]
        return noted(result, *notes)

    return _with_interval(evidence, measure, blank, notes)


def _without_labels(evidence: Evidence, measure: Measure, blank: Estimate) -> Estimate:
    value, error, missed = _from_frame(evidence.frame, measure, may_lack_rows(evidence, measure))
    if math.isnan(value):
        return noted(blank, f"Undefined: {measure.undefined}.")
    reach = critical_value(blank.confidence_level) * error + missed
    low, high = np.clip([value - reach, value + reach], *measure.limits).tolist()
    result = replace(blank, value=value, low=low, high=high, std_error=error)
    return noted(result, Note("This is about the predictions alone, and needs no label.", brief=""))


def _from_frame(frame: Frame, measure: Measure, may_lack_rows: bool) -> tuple[float, float, float]:
    """The value, its standard error, and how far rows that the frame lacks could move it."""
    rows = np.flatnonzero(frame.d)
    d, labels = frame.d[rows], measure.outputs.prediction[rows]
    totals = measure.totals(Tally.of(rows, labels, d))
    if frame.is_whole_pool:
        return measure.value(totals), 0.0, 0.0
    effects = measure.contributions(rows, labels[None], measure.gradient(totals))[0]
    stratum = frame.stratum[rows] + 1  # rows that stand for themselves add no variance
    counts = np.bincount(stratum)[stratum]
    deviations = effects - np.bincount(stratum, effects)[stratum] / counts
    variance = d * (d - 1) * counts / np.maximum(counts - 1, 1) @ deviations**2
    weight = measure.weight[rows]
    if not (
        may_lack_rows or any(part.outputs.most_predicted is not None for part in measure.parts)
    ):
        return measure.value(totals), round(float(np.sqrt(variance)), 12), 0.0
    size = min(float(d @ part.weight[rows]) for part in measure.parts) or 1
    missed = MISSED * (d.max() - 1) * weight.sum() / max(np.count_nonzero(weight), 1)
    return measure.value(totals), float(np.sqrt(variance)), float(missed / size)


def _with_interval(
    evidence: Evidence, measure: Measure, blank: Estimate, notes: list[Note | str]
) -> Estimate:
    lowest, highest = possible_range(evidence, measure)
    interval = Interval.of(evidence, measure, (lowest, highest))
    value, totals, uncertainty = interval.value, interval.totals, interval.uncertainty
    critical = critical_value(blank.confidence_level)
    width = sum(uncertainty.margins(critical))
    shift = max(move + critical * error for move, error in interval.shifts)
    is_flat = not (0 < width < math.inf or shift)
    if reason := _no_basis(evidence, measure, lowest < highest and is_flat):
        low, high = (lowest, highest) if math.isfinite(highest - lowest) else (math.nan, math.nan)
        return noted(replace(blank, value=value, low=low, high=high), reason, *notes)

    low, high = interval.sampling_ends(critical)
    std_error = min(math.sqrt(uncertainty.variance), high - low) if lowest < highest else 0.0
    n_drawn = np.count_nonzero(measure.weight[np.unique(evidence.draws.rows)])
    if unreached := unreached_note(evidence, measure):
        notes.append(unreached)
    elif shift > width / 10:
        text = (
            "The frame is a sample of the pool, and may have missed some of the rows that this is "
            f"about, so the interval reaches up to {shift:.2g} further."
        )
        brief = "Widened for rows that the frame may have missed."
        remedy = (
            "A study made with all its models at once, on the rows that matter or with a larger "
            "frame_size, misses fewer."
        )
        notes.append(Note(text, brief=brief, remedy=remedy))
    if max(interval.bias) > 0.01:
        cause, brief = "Some classes have few labels or none", "classes with few labels or none"
        if not measure.averages_classes:
            cause, brief = "Few positives have a label", "the few positives that have a label"
        text = f"{cause}, so the interval reaches up to {max(interval.bias):.2f} further."
        notes.append(Note(text, brief=f"Widened for {brief}."))
    if n_drawn < FEW_LABELS:
        brief = "Too few labels for a reliable interval"
        notes.append(Note(f"{brief}: only {n_drawn} drawn at random.", brief=f"{brief}."))
    notes += measure.caveats(totals)
    notes += heavy_tail_notes(interval)
    low, high = _ends_whatever_the_blanks(evidence, interval, critical)
    low, high = max(low, lowest), min(high, highest)
    return noted(
        replace(blank, value=value, low=low, high=high, std_error=std_error),
        *notes,
        *rare_positive_notes(evidence, interval),
        *measure.assumptions(interval.known),
        *averaged_classes(measure, totals, measure.binding.classes_are_declared),
        *ceiling_assumption(measure),
    )


def with_gaps_at_extremes(evidence: Evidence, measure: Measure) -> list[Evidence]:
    """As if the gaps had the least welcome answers, and the most. None if no gap matters."""
    if not measure.weight[evidence.gaps].any():
        return []
    filled = evidence.with_gaps_filled
    extremes = extreme_labels(filled, measure, evidence.gaps)
    return [filled.relabeled(evidence.gaps, labels) for labels in extremes]


def _ends_whatever_the_blanks(
    evidence: Evidence, interval: Interval, critical: float
) -> tuple[float, float]:
    """Whatever made a labeler skip them, each end is that of the least welcome answers."""
    measure, (low, high) = interval.measure, interval.ends(critical)
    for case in with_gaps_at_extremes(evidence, measure):
        filled = Interval.of(case, measure, measure.limits)
        ends = measure.limits if np.isnan(filled.value) else filled.ends(critical)
        low, high = min(low, ends[0]), max(high, ends[1])
    return low, high


def _no_basis(evidence: Evidence, measure: Measure, no_spread: bool) -> str | None:
    """Why the sample can say nothing about the rows without a label, if that is so."""
    if (note := unreached_note(evidence, measure)) and not measure.is_bounded:
        return str(note)
    frame = evidence.frame
    is_in_whole = by_part(frame, measure.weight)[by_part(frame, frame.d > 1) == 0].any()
    if may_lack_rows(evidence, measure) and not (frame.part is not None and is_in_whole):
        sampled = np.logical_or.reduce([share.frame.d > 1 for share in evidence.shares])
        if not measure.weight[sampled & measure.scope()].any():
            return (
                "The frame sampled none of the rows that this is about; the pool may hold more. "
                "Make a study of those rows alone, or one with a larger frame."
            )
    # Two models that agree on every unlabeled row really do have no spread.
    is_telling = measure.direction or measure.is_opaque or math.isinf(measure.limits[1])
    if no_spread and is_telling and evidence.unknown[measure.scope()].any():
        return "The labels so far give no sign of how much this varies between rows."
    return None


def _guess(evidence: Evidence, measure: Measure) -> float:
    if not len(evidence.beliefs.labels):
        return measure.value(measure.totals(evidence.known))
    labels = evidence.history.labels
    if math.isnan(measure.value(measure.totals(Tally.of(labels.rows, labels.values)))):
        return math.nan
    return measure.value(measure.sum(evidence.guess()))
