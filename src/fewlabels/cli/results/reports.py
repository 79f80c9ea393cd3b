"""Commands whose findings are written up as a page: on one study, or over time."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import fewlabels as fl
from fewlabels.cli.options import (
    Json,
    Plot,
    StudyFile,
    call,
    flags_of,
)
from fewlabels.cli.output import print_columns, print_json, say
from fewlabels.cli.results.decisions import EXIT_CODES
from fewlabels.store.output_files import figure_path, report_path, write_figure

if TYPE_CHECKING:
    from fewlabels.analysis.trend import Trend


@flags_of("report")
def report(
    study: StudyFile,
    output: Annotated[Path, Option("--output", "-o", help="The HTML file.")] = Path("report.html"),
    **flags: Any,
) -> None:
    """Write the findings as one HTML file, to hand on or to print."""
    fl.report(study, output, **flags)
    say(f"Wrote {output}.")


@flags_of(
    "trend",
    metric="Default: the newest study's first metric.",
    by="The column of time, within one study.",
)
def trend(
    studies: Annotated[
        list[Path], Argument(metavar="STUDY...", help="Study files, oldest first; with --by, one.")
    ],
    plot: Plot = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Follow a metric over studies or periods, and say which changes are beyond chance.

    With --worse-by, exits with 0 for pass, 3 for undecided and 4 for fail.
    """
    from fewlabels.analysis.every_slice import worst_of
    from fewlabels.reporting.trend import only, trends_of, write_report
    from fewlabels.snapshot.quantity import Quantity

    figure = plot and figure_path(plot)
    page = report_path(flags["report"]) if "report" in flags else None
    found = call(trends_of, flags, studies=studies, quantity=Quantity.of(flags))
    if figure:
        from fewlabels.reporting.drawing import plot_trend

        write_figure(plot_trend(only(found)), figure)
    if page:
        write_report(only(found), page)
    if json:
        print_json([row for one in found for row in one.table().to_pylist()])
    for one in () if json else found:
        _print(one)
        if one is not found[-1]:
            say()
    if "worse_by" in flags:
        last = (one.periods[-1].change for one in found)
        raise Exit(EXIT_CODES[worst_of((one and one.verdict) or "undecided" for one in last)])


def _print(found: Trend) -> None:
    from fewlabels.cli.tables import interval_cell, print_notes
    from fewlabels.reporting.footnotes import marked

    marks, notes = marked([one.notes for one in found.periods])
    lines = [(found.unit, found.title, "labels", "change", "")]
    for one, mark in zip(found.periods, marks, strict=True):
        own, change = one.estimate, one.change
        value = interval_cell(own.value, own.low, own.high) + f" [{mark}]" * bool(mark)
        moved = ("", "")
        if change is not None:
            cell = interval_cell(change.value, change.low, change.high)
            moved = "+" * (change.value > 0) + cell, change.reading
        lines.append((one.name, value, f"{own.n_labels:,}", *moved))
    print_columns(list(zip(*lines, strict=True)), right={2})
    say(f"\nIn brackets: {100 * found.confidence_level:g}% intervals.")
    print_notes(notes)
    say("\n".join(filter(None, [found.summary(), found.verdict_in_words()])))
    for note in found.periods[-1].gate_notes:
        say(f"  {note}")
