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


def _of_a_score(
    plot: Annotated[Path | None, Option(help="Also draw them: a PNG, SVG or PDF file.")] = None,
    pos_label: options.PosLabel = None,
    model: options.Model = None,
    json: options.Json = False,
) -> None: ...


@options.taking(_of_a_score, options.of_a_result)
def thresholds(study: options.StudyFile, threshold: Thresholds = None, **flags: Any) -> None:
    """Give precision, recall and F1 at other thresholds on the score."""
    _give("thresholds", locals() | flags, _threshold_row)


@options.taking(_of_a_score, options.of_a_result)
def curves(study: options.StudyFile, threshold: Thresholds = None, **flags: Any) -> None:
    """Give the ROC and precision-recall curves, with intervals."""
    _give("curves", locals() | flags, _curve_row)


@options.taking(_of_a_score, options.of_a_result)
def calibration(
    study: options.StudyFile,
    bins: Annotated[int, Option(help="Even bins of the probability.")] = 10,
    **flags: Any,
) -> None:
    """Say how often the model's probabilities come true."""
    _give("calibration", locals() | flags, _calibration_row)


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


def _intervals(row: Row, *names: str) -> Row:
    from fewlabels.cli.tables import interval_cell

    return {n: interval_cell(row[n], row[f"{n}_low"], row[f"{n}_high"]) for n in names}


def _threshold_row(row: Row) -> Row:
    cells = {"threshold": f"{row['threshold']:g}", "positive": f"{row['share_positive']:.2%}"}
    return cells | _intervals(row, "precision", "recall", "f1") | {"labels": row["n_labels"]}


def _curve_row(row: Row) -> Row:
    cells = _intervals(row, "recall", "precision", "false_positive_rate")
    return {"threshold": row["threshold"]} | cells


def _calibration_row(row: Row) -> Row:
    from fewlabels.cli.tables import interval_cell

    return {
        "probability": f"{row['score_from']:.3g} to {row['score_to']:.3g}",
        "rows": f"{row['share']:.1%}",
        "predicted": f"{row['predicted']:.3f}",
        "observed": interval_cell(row["observed"], row["low"], row["high"]),
        "labels": row["n_labels"],
    }
