"""A study as one HTML file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fewlabels.analysis.agreement import team_agreement
from fewlabels.analysis.convergence import convergence
from fewlabels.analysis.estimates import estimate
from fewlabels.analysis.forecast import forecast
from fewlabels.analysis.status import status, tally
from fewlabels.errors import FewlabelsError
from fewlabels.metrics.options import flag
from fewlabels.metrics.registry import find_metric
from fewlabels.records import Label
from fewlabels.reporting.commands import commands
from fewlabels.reporting.examples import comments, error_examples
from fewlabels.reporting.findings import Findings
from fewlabels.reporting.leaderboard import board
from fewlabels.reporting.page import render
from fewlabels.snapshot.candidates import has_battles
from fewlabels.snapshot.passing import AllQuestions, can_pass
from fewlabels.snapshot.quantity import Quantity
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.store.output_files import report_path, write_whole
from fewlabels.study.study import Study, opened
from fewlabels.values.arguments import as_list, whole_number

MOST_COMPARED = 5  # with more models, the ranking takes the place of a table of differences
_FOR_ONE_FIGURE = ("at_least", "at_most", "margin", "by", "model")
_FOR_ONE_QUESTION = ("question", "metric", "pos_label", "model", "at_least", "at_most", "margin")


def report(
    study: Study | str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    metric: str | None = None,
    pos_label: Label | None = None,
    beta: float | None = None,
    k: int | None = None,
    at_precision: float | None = None,
    ceiling: float | None = None,
    ignore: str | Sequence[str] | None = None,
    model: str | None = None,
    by: str | Sequence[str] = (),
    at_least: float | None = None,
    at_most: float | None = None,
    leave_out_cant_tell: bool = False,
    margin: float | None = None,
    examples: int = 8,
    title: str | None = None,
    confidence_level: float = 0.95,
    question: str | None = None,
) -> None:
    """Write what a study has found as one HTML file, which needs nothing else and prints well.

    An argument that is not listed is as in `Study.estimate`.

    Args:
        study: The study, or its file.
        path: Ends in .html.
        metric: What the report opens with, and what slices, comparisons, the gate and the
            forecast are about. Default: the study's first metric.
        model: The one that the details are about. Default: the leader of a ranking; or else the
            first, unless the other is clearly better, or passes a gate that the first does not.
        by: Columns to slice by, beside the one that the study is aimed at. Default: those kept.
        at_least: Adds each model's verdict from `Study.check` with this limit.
        at_most: The same, for an upper limit.
        leave_out_cant_tell: As in `Study.check`.
        margin: Adds `Study.forecast` for this margin.
        examples: How many errors to show. With 0, the report names and shows no row of the pool.
        title: Default: the study's file name.
        confidence_level: Of every interval.
        question: The one to report on, in a study with several. Default: each in turn.
    """
    path = report_path(path)
    examples = whole_number(examples, "The number of examples")
    arguments = dict(locals())
    with opened(study) as whole:
        file, overview = whole.database.path, []
        arguments["title"] = title = title or (file.stem if file else "Evaluation")
        is_for_one = any(arguments[name] is not None for name in _FOR_ONE_QUESTION)
        if whole.question_names[1:] and not is_for_one:
            snapshots = [view.snapshot() for view in whole.questions()]
            together = [AllQuestions(snapshots)] if can_pass(snapshots) else []
            overview = [estimate(one, Quantity.of(arguments)) for one in snapshots + together]
        else:
            snapshots = [whole.snapshot_for(question, metric, "A report with these options")]
        parts = [_part(one, file, arguments, one is snapshots[-1]) for one in snapshots]
    now = datetime.now(UTC)
    page = render("report.html", title=title, now=now, overview=overview, findings=parts)
    write_whole(path, page.encode(errors="replace"))


def _part(snapshot: Snapshot, file: Path | None, asked: dict[str, Any], is_last: bool) -> str:
    """The findings on one question, from `report`'s arguments."""
    margin, leave_out = asked["margin"], asked["leave_out_cant_tell"]
    quantity = Quantity.of(asked | {"metric": asked["metric"] or snapshot.settings.metrics[0]})
    findings = Findings(snapshot, quantity)
    is_of_battles = has_battles(snapshot) and not find_metric(str(quantity.metric)).needs_model
    ranked = None
    if is_of_battles or not has_battles(snapshot):
        ranked = board(snapshot, quantity, leave_out)
    contents = {"board": ranked, "leave_out_cant_tell": leave_out, **_basis(findings)}
    if is_of_battles:
        _refuse_for_battles(asked)
    else:
        gates = findings.gates(asked["at_least"], asked["at_most"], leave_out)
        if quantity.model is None:
            is_of_models = ranked and not snapshot.settings.roles.system
            model = ranked["leader"] if ranked and is_of_models else findings.favoured(gates)
            quantity = replace(quantity, model=model)
            findings = replace(findings, quantity=quantity) if model else findings
        contents |= {
            "gates": gates,
            "forecast": None if margin is None else forecast(snapshot, quantity, margin),
            **_contents(findings, as_list(asked["by"] or ()), asked["examples"], bool(ranked)),
        }
    return render(
        "battles.html" if is_of_battles else "findings.html",
        findings=findings,
        heading=": ".join(filter(None, [asked["title"], snapshot.settings.question])),
        file=file.name if file else None,
        commands=list(commands(file.name, quantity, contents)) if file else [],
        shows_rows=asked["examples"] > 0,
        has_basis=is_last,
        **contents,
    )


def _refuse_for_battles(asked: dict[str, Any]) -> None:
    if name := next((n for n in _FOR_ONE_FIGURE if asked[n] not in (None, (), [])), None):
        raise FewlabelsError(f"A report on battles is their ranking, so it takes no {flag(name)}.")


def _contents(
    findings: Findings, by: Sequence[str], n_examples: int, is_ranked: bool
) -> dict[str, Any]:
    snapshot, quantity = findings.snapshot, findings.quantity
    is_measured = findings.is_measured
    is_crowd = is_ranked and len(snapshot.model_names) > MOST_COMPARED
    comparisons, not_compared = ([], []) if is_crowd else findings.comparisons
    return {
        "slices": findings.slices(by),
        "metrics": findings.metrics(),
        "judges": findings.judges() if is_measured else {},
        "comparisons": comparisons,
        "not_compared": not_compared,
        "points": convergence(snapshot, quantity),
        "confusion": findings.confusion(),
        "per_class": findings.per_class() if is_measured else [],
        **findings.of_the_score(),
        "weak_slices": findings.weak_slices() if n_examples else [],
        "examples": error_examples(snapshot, quantity, n_examples),
        "comments": comments(snapshot, n_examples),
        "is_measured": is_measured,
    }


def _basis(findings: Findings) -> dict[str, Any]:
    snapshot = findings.snapshot
    return {
        "agreement": team_agreement(snapshot, findings.quantity.level),
        "tally": tally(snapshot),
        "status": status(snapshot),
        "settings": snapshot.settings,
        "last_event": snapshot.last_event,
        "version": version("fewlabels"),
        "now": datetime.now(UTC),
    }
