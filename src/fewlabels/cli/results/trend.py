"""The trend command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from fewlabels.cli import options
from fewlabels.cli.output import print_columns, print_json, say
from fewlabels.cli.results.decisions import EXIT_CODES, Bins, parse_bins
from fewlabels.store.output_files import figure_path, write_figure

if TYPE_CHECKING:
    from fewlabels.analysis.trend import Trend


@options.taking(options.of_a_metric, options.of_a_result)
def trend(
    studies: Annotated[
        list[Path], Argument(metavar="STUDY...", help="Study files, oldest first; with --by, one.")
    ],
    metric: Annotated[str | None, Option(help="Default: the newest study's first metric.")] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of time, within one study.")
    ] = None,
    for_each: Annotated[
        str | None, Option(metavar="COLUMN", help="With --by: a trend for each of its slices.")
    ] = None,
    bins: Bins = None,
    worse_by: Annotated[
        float | None,
        Option(help="Fail if the last change is for the worse by more than this."),
    ] = None,
    greater_is_better: Annotated[
        bool | None,
        Option(
            "--greater-is-better/--lower-is-better",
            help="Which way is better, for a metric such as prevalence.",
        ),
    ] = None,
    leave_out_cant_tell: options.LeaveOutCantTell = False,
    in_order: Annotated[
        bool, Option("--in-order", help="They are oldest first, whatever their names suggest.")
    ] = False,
    plot: Annotated[Path | None, Option(help="Also draw it: a PNG, SVG or PDF file.")] = None,
    report: Annotated[Path | None, Option(help="Also write it as one HTML file.")] = None,
    model: options.Model = None,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Follow a metric over studies or periods, and say which changes are beyond chance.

    With --worse-by, exits with 0 for pass, 3 for undecided and 4 for fail.
    """
    from fewlabels.analysis.every_slice import worst_of
    from fewlabels.reporting.trend import only, trends_of, write_report
    from fewlabels.snapshot.quantity import Quantity
    from fewlabels.store.output_files import report_path

    figure = plot and figure_path(plot)
    page = report and report_path(report)
    quantity, edges = Quantity.of(locals() | flags), parse_bins(bins, by)
    found = options.call(trends_of, locals() | flags, studies=studies, bins=edges)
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
    if worse_by is not None:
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
