"""Commands that show how the score behaves: each is a table, and a figure if asked."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.output import print_json, saying_which
from fewlabels.store.output_files import figure_path, write_figure

Row = dict[str, Any]
Thresholds = Annotated[
    list[str] | None, Option(help="Repeat for more. Default: a grid over the scores.")
]
Plot = Annotated[Path | None, Option(help="Also draw them: a PNG, SVG or PDF file.")]


def thresholds(
    study: options.StudyFile,
    threshold: Thresholds = None,
    plot: Plot = None,
    pos_label: options.PosLabel = None,
    model: options.Model = None,
    confidence_level: options.ConfidenceLevel = 0.95,
    json: options.Json = False,
    question: options.Question = None,
) -> None:
    """Give precision, recall and F1 at other thresholds on the score."""
    _give("thresholds", locals(), _threshold_row)


def curves(
    study: options.StudyFile,
    threshold: Thresholds = None,
    plot: Plot = None,
    pos_label: options.PosLabel = None,
    model: options.Model = None,
    confidence_level: options.ConfidenceLevel = 0.95,
    json: options.Json = False,
    question: options.Question = None,
) -> None:
    """Give the ROC and precision-recall curves, with intervals."""
    _give("curves", locals(), _curve_row)


def calibration(
    study: options.StudyFile,
    bins: Annotated[int, Option(help="Even bins of the probability.")] = 10,
    plot: Plot = None,
    pos_label: options.PosLabel = None,
    model: options.Model = None,
    confidence_level: options.ConfidenceLevel = 0.95,
    json: options.Json = False,
    question: options.Question = None,
) -> None:
    """Say how often the model's probabilities come true."""
    _give("calibration", locals(), _calibration_row)


def _give(name: str, flags: Mapping[str, Any], readable: Callable[[Row], Row]) -> None:
    from fewlabels.cli.tables import print_noted_table
    from fewlabels.reporting.footnotes import table_notes

    plot = flags["plot"] and figure_path(flags["plot"])
    if given := flags.get("threshold"):
        flags = {**flags, "thresholds": tuple(options.numbers(given, "--threshold"))}
    opened = saying_which(fl.load_study(flags["study"]), flags["question"])
    table = options.call(getattr(opened, name), flags)
    if plot:
        from fewlabels.reporting import drawing

        write_figure(getattr(drawing, f"plot_{name}")(table), plot)
    rows = table.to_pylist()
    if flags["json"]:
        print_json(rows)
    else:
        print_noted_table(list(map(readable, rows)), table_notes(rows))


def _threshold_row(row: Row) -> Row:
    cells = {"threshold": f"{row['threshold']:g}", "positive": f"{row['share_positive']:.2%}"}
    for name in ("precision", "recall", "f1"):
        value, low, high = (f"{row[name + end]:.3f}" for end in ("", "_low", "_high"))
        interval = "" if low == "nan" else f" ({low} to {high})"
        cells[name] = "undefined" if value == "nan" else value + interval
    return {**cells, "labels": row["n_labels"]}


def _curve_row(row: Row) -> Row:
    from fewlabels.cli.tables import interval_cell

    return {"threshold": row["threshold"]} | {
        name: interval_cell(row[name], row[f"{name}_low"], row[f"{name}_high"])
        for name in ("recall", "precision", "false_positive_rate")
    }


def _calibration_row(row: Row) -> Row:
    from fewlabels.cli.tables import interval_cell

    return {
        "probability": f"{row['score_from']:.3g} to {row['score_to']:.3g}",
        "rows": f"{row['share']:.1%}",
        "predicted": f"{row['predicted']:.3f}",
        "observed": interval_cell(row["observed"], row["low"], row["high"]),
        "labels": row["n_labels"],
    }
