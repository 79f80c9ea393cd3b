"""A study as one HTML file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from fewlabels.analysis.convergence import convergence
from fewlabels.analysis.estimates import checked_level
from fewlabels.records import Label
from fewlabels.reporting.examples import error_examples
from fewlabels.reporting.findings import Findings
from fewlabels.reporting.labeling import describe_labeling
from fewlabels.reporting.page import render
from fewlabels.reporting.snapshot import snapshot
from fewlabels.store import events
from fewlabels.store.output_files import output_path, write_whole
from fewlabels.study.study import Study, opened
from fewlabels.values.arguments import as_list, whole_number


def report(
    study: Study | str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    metric: str | None = None,
    pos_label: Label | None = None,
    beta: float | None = None,
    model: str | None = None,
    by: str | Sequence[str] = (),
    at_least: float | None = None,
    at_most: float | None = None,
    margin: float | None = None,
    examples: int = 8,
    title: str | None = None,
    confidence_level: float = 0.95,
) -> None:
    """Write what a study has found as one HTML file, which needs nothing else and prints well.

    Args:
        study: The study, or its file.
        path: Ends in .html.
        metric: What the report opens with, and what slices, comparisons, the gate and the
            forecast are about. Default: the study's first metric.
        pos_label: As in `Study.estimate`.
        beta: For "fbeta".
        model: As in `Study.estimate`.
        by: Columns to slice by, beside the one that the study is aimed at. Default: those kept.
        at_least: Adds the verdict of `Study.check` with this limit.
        at_most: Likewise.
        margin: Adds `Study.forecast` for this margin.
        examples: How many errors to show. With 0, the report names and shows no row of the pool.
        title: Default: the study's file name.
        confidence_level: Of every interval.
    """
    path, level = output_path(path, (".html", ".htm")), checked_level(confidence_level)
    examples = whole_number(examples, "The number of examples")
    with opened(study) as original, snapshot(original) as study:
        file, metric = original._file.database.path, metric or study._file.settings.metrics[0]
        findings, gate, forecast = (
            Findings(study, metric, pos_label, beta, model, level),
            None,
            None,
        )
        if at_least is not None or at_most is not None:
            gate = study.check(metric, at_least=at_least, at_most=at_most, **findings.options)
        if margin is not None:
            forecast = study.forecast(metric, margin=margin, **findings.options)
        page = render(
            title=title or (file.stem if file else "Model evaluation"),
            file=file.name if file else None,
            gate=gate,
            forecast=forecast,
            shows_rows=examples > 0,
            **_contents(findings, as_list(by or ()), examples),
        )
    write_whole(path, page.encode(errors="replace"))


def _contents(findings: Findings, by: Sequence[str], n_examples: int) -> dict[str, Any]:
    study, file = findings.study, findings.study._file
    measure, evidence = findings.measure(findings.metric), file.evidence()
    # With seed labels alone, the finer figures would be guesses that look like measurements.
    is_measured = bool(evidence.shares and evidence.known.labels.size)
    has_classes = is_measured and bool(file.settings.classes)
    comparisons, not_compared = findings.comparisons()
    return {
        "slices": findings.slices(by),
        "metrics": findings.metrics(),
        "comparisons": comparisons,
        "not_compared": not_compared,
        "points": convergence(file, measure, findings.confidence_level),
        "confusion": findings.confusion() if has_classes else None,
        "per_class": findings.per_class() if has_classes else [],
        "thresholds": findings.thresholds() if has_classes else None,
        "examples": error_examples(file, measure.outputs, n_examples),
        "labeling": describe_labeling(file),
        "is_measured": is_measured,
        "findings": findings,
        "status": study.status(),
        "settings": file.settings,
        "last_event": events.last_event(file.database),
        "version": version("fewlabels"),
        "now": datetime.now(UTC),
    }
