"""Release gates: pass, fail or undecided, with an error rate that survives repeated checks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from fewlabels.analysis.differences import difference_notes, read_subject, subject_name
from fewlabels.analysis.estimates import checked_level
from fewlabels.analysis.measures import MetricArgument
from fewlabels.errors import FewlabelsError
from fewlabels.inference.estimation import FEW_LABELS, estimate, possible_range
from fewlabels.inference.sequence import Bounds, sequential_bounds
from fewlabels.inference.totals import Evidence
from fewlabels.metrics.confusion import RARE_SHARE, Confusion
from fewlabels.metrics.difference import Difference
from fewlabels.metrics.measure import Measure
from fewlabels.records import Label
from fewlabels.study.file import StudyFile

Verdict = Literal["pass", "fail", "undecided"]
ROUNDING = 1e-12  # a census that lands on the threshold meets it
FEW_OF_A_CLASS = 5


@dataclass(frozen=True, kw_only=True)
class Check:
    """A gate's verdict, and the bounds behind it. It is true only when the verdict is "pass"."""

    verdict: Verdict
    metric: str
    value: float
    low: float
    high: float
    at_least: float | None
    at_most: float | None
    confidence_level: float
    n_labels: int  # in completed rounds
    notes: tuple[str, ...] = ()
    pos_label: Label | None = None
    model: str | None = None

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        about = [f"class {self.pos_label}"] * (self.pos_label is not None)
        about += [self.model] if self.model else []
        title = f"{self.metric} ({', '.join(about)})" if about else self.metric
        limits = (("at least", self.at_least), ("at most", self.at_most))
        wanted = " and ".join(f"{words} {x:g}" for words, x in limits if x is not None)
        value = "undefined" if math.isnan(self.value) else f"{self.value:.4f}"
        bounds = f"{100 * self.confidence_level:g}% bounds {self.low:.4f} and {self.high:.4f}"
        if not self.low < self.high:
            bounds = "exact" if self.low == self.high else "no bounds"
        labels = f"{self.n_labels:,} label{'s' * (self.n_labels != 1)}"
        headline = f"{self.verdict}: {title} must be {wanted}, and is {value}  ({bounds})"
        return "\n  ".join([f"{headline}  from {labels}", *self.notes])


def check(
    file: StudyFile,
    metric: MetricArgument,
    at_least: float | None,
    at_most: float | None,
    confidence_level: float = 0.95,
    **about: Any,
) -> Check:
    level = checked_level(confidence_level)
    evidence, measure = read_subject(file, metric, **about)
    _refuse_unsound(evidence, measure)
    at_least, at_most = _checked_limits(measure, at_least, at_most)
    bounds = sequential_bounds(evidence, measure, 1 - level)
    usable = bounds.rows[~np.isnan(evidence.values[bounds.rows])]
    n_labels = int(np.count_nonzero(measure.weight[usable]))
    low, high, notes = bounds.low, bounds.high, difference_notes(measure)
    if not bounds.is_exact and (reason := _too_early(file, evidence, measure, n_labels)):
        low, high = possible_range(evidence, measure)
        notes.append(reason)
    return Check(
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
        pos_label=file.label(measure.positive),
        model=subject_name(file, measure),
    )


def _verdict(low: float, high: float, at_least: float | None, at_most: float | None) -> Verdict:
    least = -math.inf if at_least is None else at_least - ROUNDING
    most = math.inf if at_most is None else at_most + ROUNDING
    if least <= low and high <= most:
        return "pass"
    return "fail" if high < least or most < low else "undecided"


def _refuse_unsound(evidence: Evidence, measure: Measure) -> None:
    if not np.isfinite(measure.limits).all():
        raise FewlabelsError(
            f"{measure.name} has no upper limit, so one row that was not drawn could change it by "
            "any amount, and a check could not keep its error rate. Read its interval from "
            "`estimate`, or check a metric such as accuracy, f1 or brier."
        )
    if measure.rare_tail(evidence.d) is not None:
        raise FewlabelsError(
            f"The model predicts one class for under {RARE_SHARE:.0%} of rows. No sample can rule "
            f"out misses among the others, so a check of {measure.name} could not keep its error "
            "rate. Check precision, or read the notes that `estimate` gives."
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


def _too_early(file: StudyFile, evidence: Evidence, measure: Measure, n_labels: int) -> str | None:
    """Why the normal approximation cannot be trusted yet."""
    if n_labels < FEW_LABELS:
        return f"A check needs at least {FEW_LABELS} labels in completed rounds."
    if math.isnan((plain := estimate(evidence, measure, 0.95)).std_error):
        return plain.notes[0]  # what rules out an ordinary interval rules out these bounds
    parts = [measure.first, measure.second] if isinstance(measure, Difference) else [measure]
    if isinstance(parts[0], Confusion) and parts[0].metric.averages_classes:
        seen = np.bincount(evidence.known.labels[0].astype(np.intp), minlength=measure.n_classes)
        counts = seen > 0
        for part in parts:
            counts[part.outputs.prediction[evidence.unknown > 0]] = True
        if len(scarce := np.flatnonzero(counts & (seen < FEW_OF_A_CLASS))):
            return (
                f"An average over classes needs {FEW_OF_A_CLASS} labels of each, and "
                f'{len(scarce):,} have fewer, such as "{file.label(scarce[0])}".'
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
