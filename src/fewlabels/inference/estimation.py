"""From evidence to an Estimate: the value, its interval, and what the reader should know."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fewlabels.inference.notes import (
    extremes,
    heavy_tail_notes,
    missing_answer_notes,
    rare_positive_notes,
)
from fewlabels.inference.totals import Evidence
from fewlabels.inference.uncertainty import assess, critical_value
from fewlabels.metrics.measure import Measure
from fewlabels.records import RANDOM_NOTE, Estimate, Floats, Tally

FEW_LABELS = 20
SEED_ONLY = (
    "This is a guess from seed labels alone. They were not drawn at random, so it may be far off "
    "and no interval can be given. Ask for rows and label them to get one."
)


def blank_estimate(evidence: Evidence, measure: Measure, confidence_level: float) -> Estimate:
    labels = evidence.history.labels.usable()
    return Estimate(
        metric=measure.name,
        value=math.nan,
        low=math.nan,
        high=math.nan,
        std_error=math.nan,
        confidence_level=confidence_level,
        n_labels=int(np.count_nonzero(measure.weight[labels.rows])),
    )


def estimated_totals(evidence: Evidence, measure: Measure) -> Floats:
    return measure.feasible(measure.sum(evidence.tallies), measure.totals(evidence.known))


def estimate(evidence: Evidence, measure: Measure, confidence_level: float) -> Estimate:
    blank = blank_estimate(evidence, measure, confidence_level)
    labels = evidence.history.labels
    if not len(labels.rows):
        return replace(blank, notes=("Undefined: there are no answers yet.",))
    if np.isnan(labels.values).all():
        return replace(blank, notes=('Undefined: every answer is "can\'t tell".',))
    undefined = replace(blank, notes=(f"Undefined: {measure.undefined}.",))
    if not evidence.shares:
        guess = _guess(evidence, measure)
        return undefined if math.isnan(guess) else replace(blank, value=guess, notes=(SEED_ONLY,))

    known = measure.totals(evidence.known)
    if math.isnan(measure.value(known)):
        return undefined
    notes = missing_answer_notes(evidence, measure)
    if evidence.frame.is_whole_pool and not evidence.unknown @ measure.weight > 0:
        exact = measure.value(known)
        notes = ["Every row that this is about has an answer.", *measure.caveats(known), *notes]
        return replace(blank, value=exact, low=exact, high=exact, std_error=0.0, notes=tuple(notes))

    return _with_interval(evidence, measure, replace(blank, notes=tuple(notes)))


def _with_interval(evidence: Evidence, measure: Measure, blank: Estimate) -> Estimate:
    totals, notes = estimated_totals(evidence, measure), list(blank.notes)
    lowest, highest = possible_range(evidence, measure)
    value = min(max(measure.value(totals), lowest), highest)
    uncertainty = assess(evidence, measure, totals)
    critical = critical_value(blank.confidence_level)
    below, above = uncertainty.margins(critical)
    low, high = measure.interval(value, below, above)
    std_error = min(math.sqrt(uncertainty.variance), high - low) if lowest < highest else 0.0

    if reason := _no_basis(evidence, measure, lowest < highest and not below + above > 0):
        low, high = (lowest, highest) if math.isfinite(highest - lowest) else (math.nan, math.nan)
        return replace(blank, value=value, low=low, high=high, notes=(reason, *notes))
    drawn = {row for step in evidence.steps for row in step.rows if measure.weight[row] > 0}
    has_seeds = not drawn.issuperset(np.flatnonzero(evidence.seeds * measure.weight))
    if lowest < highest and below + above > 0:
        n_random = uncertainty.random_labels(critical, below + above, float(evidence.d.sum()))
        beside = f" Here {len(drawn):,} were drawn; the rest are seed labels." * has_seeds
        notes.insert(
            0, f"{RANDOM_NOTE}{float(f'{n_random:.2g}'):,.0f} labels for this width.{beside}"
        )
    if measure.weight[evidence.stranded].any():
        shifts = np.subtract(extremes(evidence.with_gaps_filled, measure, evidence.stranded), value)
        low, high = low + float(shifts.min(initial=0)), high + float(shifts.max(initial=0))
    if unseen := measure.unseen_share(measure.totals(evidence.known)):
        low, high = low - unseen * (value - measure.limits[0]), high + unseen
        if unseen > 0.01:
            notes.append(
                f"Some classes have few labels or none, so the interval is up to {unseen:.2f} "
                "wider on each side."
            )
    if len(drawn) < FEW_LABELS:
        notes.append(f"Too few labels for a reliable interval: only {len(drawn)} drawn at random.")
    notes += measure.caveats(totals)
    notes += rare_positive_notes(evidence, measure, totals)
    notes += heavy_tail_notes(evidence, measure, totals)
    low, high = max(low, lowest), min(high, highest)
    return replace(blank, value=value, low=low, high=high, std_error=std_error, notes=tuple(notes))


def _no_basis(evidence: Evidence, measure: Measure, no_spread: bool) -> str | None:
    """Why the sample can say nothing about the rows without a label, if that is so."""
    if _may_lack_rows(evidence, measure):
        sampled = np.logical_or.reduce([share.frame.d > 1 for share in evidence.shares])
        if not measure.weight[sampled & measure.scope()].any():
            return (
                "The frame sampled none of the rows that this is about; the pool may hold more. "
                "Make a study of those rows alone, or raise frame_size (--frame-size)."
            )
    # Two models that agree on every unlabeled row really do have no spread.
    is_telling = measure.direction or not math.isfinite(measure.limits[1])
    if no_spread and is_telling and evidence.unknown[measure.scope()].any():
        return "The labels so far give no sign of how much this varies between rows."
    return None


def _may_lack_rows(evidence: Evidence, measure: Measure) -> bool:
    """Whether the pool may hold a kind of row that the frame has none of.

    The first scan counts every predicted class. An index does not, and neither counts slices.
    """
    frame = evidence.frame
    if frame.is_whole_pool:
        return False
    if frame.sample:
        return True
    return bool((frame.d[measure.scope()] > 1).any() and not measure.weight[frame.d > 0].all())


def possible_range(evidence: Evidence, measure: Measure) -> tuple[float, float]:
    """The values that the known labels leave possible."""
    if _may_lack_rows(evidence, measure):
        return measure.limits
    # A sampled frame only estimates the weight of the rows that it stands for.
    unknown = evidence.unknown * (1 if evidence.frame.is_whole_pool else 1e6)
    return measure.bounds(measure.totals(evidence.known), unknown)


def _guess(evidence: Evidence, measure: Measure) -> float:
    labels = evidence.history.labels
    naive = measure.value(measure.totals(Tally.of(labels.rows, labels.values)))
    if math.isnan(naive) or not len(evidence.beliefs.labels):
        return naive
    return measure.value(measure.sum(evidence.guess()))
