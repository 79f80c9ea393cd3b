"""Estimates of a difference between models, and of any metric slice by slice."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from fewlabels.analysis.differences import (
    difference_notes,
    make_difference,
    make_subject,
    subject_name,
)
from fewlabels.analysis.estimates import checked_level
from fewlabels.analysis.measures import MetricArgument
from fewlabels.analysis.slicing import Bins
from fewlabels.analysis.targets import study_slices
from fewlabels.inference import estimation
from fewlabels.inference.totals import Evidence
from fewlabels.metrics.measure import Measure
from fewlabels.records import RANDOM_NOTE, Estimate
from fewlabels.study.file import StudyFile


def estimate_subject(
    file: StudyFile, evidence: Evidence, measure: Measure, confidence_level: float = 0.95
) -> Estimate:
    """Call this outside `reading()`, which keeps labelers waiting."""
    result = estimation.estimate(evidence, measure, checked_level(confidence_level))
    return replace(
        result,
        pos_label=file.label(measure.positive),
        model=subject_name(file, measure),
        notes=(*difference_notes(measure), *result.notes),
    )


def compare(
    file: StudyFile, metric: MetricArgument, confidence_level: float, **about: Any
) -> Estimate:
    with file.database.reading():
        evidence, measure = file.evidence(), make_difference(file, metric, **about)
    return estimate_subject(file, evidence, measure, confidence_level)


def estimate_by(
    file: StudyFile,
    column: str,
    metric: MetricArgument,
    bins: Bins,
    confidence_level: float,
    **about: Any,
) -> list[Estimate]:
    with file.database.reading():
        evidence, slices = file.evidence(), study_slices(file, column, bins)
        measures = [
            make_subject(file, metric, within=slices.of_row == number, **about)
            for number in range(len(slices.names))
        ]
    results = []
    for name, measure in zip(slices.names, measures, strict=True):
        result = estimate_subject(file, evidence, measure, confidence_level)
        # That count is of labels in the whole pool, and would be read as the slice's.
        notes = tuple(note for note in result.notes if not note.startswith(RANDOM_NOTE))
        results.append(replace(result, slice=name, notes=notes))
    return results
