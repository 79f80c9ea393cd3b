"""The simulate command."""

from __future__ import annotations

import math
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.labeling.setup import init
from fewlabels.cli.options import listed
from fewlabels.cli.output import print_json, print_table, say

# Those of `init` that are about a file, about labelers, or about more than one figure.
_NOT_SIMULATED = (
    *("study", "like", "questions", "scheduler", "labels_are_random", "show", "keep", "overlap"),
    *("system", "item", "best_within", "lower_is_better", "aim_by", "aim_at_difference", "cost"),
)


@options.taking(init, without=_NOT_SIMULATED)
def simulate(
    pool: options.Pool,
    truth: Annotated[str, Option(help="A file with the id and label of every pool row.")],
    method: Annotated[
        list[str] | None, Option(help="Repeat for more. Default: auto and random.")
    ] = None,
    budget: Annotated[
        list[int] | None,
        Option(help="Labels in each study; repeat to compare several. Default: 500."),
    ] = None,
    repeats: Annotated[int, Option(help="Studies for each method.")] = 200,
    batch_size: Annotated[
        int, Option(help="Rows asked for at a time. The budget or more: all in one sheet.")
    ] = 10,
    confidence_level: options.ConfidenceLevel = 0.95,
    rng: Annotated[int, Option(help="Try another for other draws.")] = 0,
    n_jobs: Annotated[int | None, Option(help="Processes. Default: one for each core.")] = None,
    plot: Annotated[Path | None, Option(help="Also draw the results: .png, .svg or .pdf.")] = None,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Repeat whole studies against known labels, to compare methods."""
    from fewlabels.store.output_files import figure_path, write_figure

    plot = plot and figure_path(plot)
    own: dict[str, Any] = {"budget": budget or 500, "progress": sys.stderr.isatty()}
    own["method"] = listed(method) or ("auto", "random")
    results = options.call(
        fl.simulate, locals(), **options.arguments_of(fl.create_study, flags) | own
    )
    lines = results.to_pylist()
    if json:
        print_json(lines)
    else:
        print_table([_readable(row) for row in lines])
        say(
            f"\nRepeats: {repeats:,}. +- is a standard error. A label saving of 2 means that "
            "random sampling needs twice the labels for as narrow an interval. A variance ratio "
            "of 2 means that its mean squared error is twice as large."
        )
    if plot:
        from fewlabels.simulation.plots import plot_simulation

        write_figure(plot_simulation(results, confidence_level), plot)


def _with_error(row: dict[str, float], name: str, form: str) -> str:
    value, error = row[name], row[f"{name}_std_error"]
    return "-" if math.isnan(value) else f"{value:{form}}" + f" +- {error:{form}}" * (error > 0)


def _readable(row: dict[str, float]) -> dict[str, object]:
    return {
        **{name: row[name] for name in ("metric", "method", "budget")},
        "label saving": _with_error(row, "label_saving", ".2f"),
        "truth": row["truth"],
        "bias": _with_error(row, "bias", ".2g"),
        "rmse": row["rmse"],
        "coverage": _with_error(row, "coverage", ".1%"),
        "width": row["width"],
        "variance ratio": _with_error(row, "variance_ratio", ".2f"),
        "undefined": f"{row['undefined']:.0%}",
    }
