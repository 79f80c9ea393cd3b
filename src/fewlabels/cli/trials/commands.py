"""The commands demo and simulate."""

from __future__ import annotations

import math
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import fewlabels as fl
from fewlabels.cli.options import (
    Json,
    Plot,
    Pool,
    flags_of,
)
from fewlabels.cli.output import print_json, print_table, say
from fewlabels.store.output_files import figure_path, write_figure

# Those of `init` that are about a file, about labelers, or about more than one figure.
_NOT_SIMULATED = (
    *("model", "like", "questions", "scheduler", "labels_are_random", "show", "keep", "overlap"),
    *("system", "item", "best_within", "lower_is_better", "aim_by", "aim_at_difference", "cost"),
)


def demo(
    rng: Annotated[int, Option(help="Try another for other draws.")] = 0,
    label: Annotated[
        bool, Option("--label", help="Label the rows yourself, in the browser.")
    ] = False,
    port: Annotated[int | None, Option(help="The page's port, with --label.")] = None,
    judge: Annotated[
        bool, Option("--judge", help="Correct an LLM judge's pass rate instead, on made-up logs.")
    ] = False,
    best: Annotated[
        bool, Option("--best", help="Find the best of eight digit readers instead.")
    ] = False,
    study: Annotated[
        Path | None, Option(help="With --label, keep the study in this file, or go on with it.")
    ] = None,
) -> None:
    """Watch an interval close in on a digit reader's true accuracy."""
    from fewlabels.cli.trials import demos

    if not best:
        (demos.judge_demo if judge else demos.digits_demo)(rng, label, port, study)
    elif judge or label or study:
        raise fl.FewlabelsError("--best takes no --judge, --label or --study. Leave them out.")
    else:
        demos.best_demo(rng)


@flags_of(
    "simulate",
    "create_study",
    without=_NOT_SIMULATED,
    method="The methods to compare. Default: auto and random.",
)
def simulate(
    pool: Pool,
    budget: Annotated[
        list[int] | None,
        Option(help="Labels in each study; repeat to compare several. Default: 500."),
    ] = None,
    plot: Plot = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Repeat whole studies against known labels, to compare methods."""
    plot = plot and figure_path(plot)
    results = fl.simulate(pool, budget=budget or 500, progress=sys.stderr.isatty(), **flags)
    lines = results.to_pylist()
    if json:
        print_json(lines)
    else:
        print_table([_readable(row) for row in lines])
        say(
            f"\nRepeats: {flags['repeats']:,}. +- is a standard error. A label saving of 2 "
            "means that random sampling needs twice the labels for as narrow an interval. A "
            "variance ratio of 2 means that its mean squared error is twice as large."
        )
    if plot:
        from fewlabels.simulation.plots import plot_simulation

        write_figure(plot_simulation(results, flags["confidence_level"]), plot)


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
