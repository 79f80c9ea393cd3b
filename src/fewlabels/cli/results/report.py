"""The report command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.output import say


@options.taking(options.of_a_metric, options.of_a_result, without=["threshold"])
def report(
    study: options.StudyFile,
    output: Annotated[Path, Option("--output", "-o", help="The HTML file.")] = Path("report.html"),
    metric: options.Metric = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Add its slices; repeat for more.")
    ] = None,
    at_least: Annotated[
        float | None, Option(help="Add whether the metric is at least this.")
    ] = None,
    at_most: Annotated[float | None, Option(help="Add whether the metric is at most this.")] = None,
    leave_out_cant_tell: options.LeaveOutCantTell = False,
    margin: Annotated[
        float | None, Option(help="Add a forecast of the labels that this margin needs.")
    ] = None,
    examples: Annotated[int, Option(help="Errors to show. 0 leaves out the pool's rows.")] = 8,
    title: Annotated[str | None, Option(help="Default: the study's file name.")] = None,
    model: options.Model = None,
    **flags: Any,
) -> None:
    """Write the findings as one HTML file, to hand on or to print."""
    options.call(fl.report, locals() | flags, path=output)
    say(f"Wrote {output}.")
