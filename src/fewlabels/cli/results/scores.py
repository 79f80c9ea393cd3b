"""Commands that show how the score behaves: each is a table, and a figure if asked."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fewlabels.cli.options import (
    Json,
    Plot,
    StudyFile,
    flags_of,
)
from fewlabels.cli.output import print_json, saying_which
from fewlabels.store.output_files import figure_path, write_figure

Row = dict[str, Any]


@flags_of("Study.thresholds")
def thresholds(study: StudyFile, plot: Plot = None, json: Json = False, **flags: Any) -> None:
    """Give precision, recall and F1 at other thresholds on the score."""
    _give("thresholds", _threshold_row, **locals())


@flags_of("Study.curves")
def curves(study: StudyFile, plot: Plot = None, json: Json = False, **flags: Any) -> None:
    """Give the ROC and precision-recall curves, with intervals."""
    _give("curves", _curve_row, **locals())


@flags_of("Study.calibration", bins="Even bins of the probability.")
def calibration(study: StudyFile, plot: Plot = None, json: Json = False, **flags: Any) -> None:
    """Say how often the model's probabilities come true."""
    _give("calibration", _calibration_row, **locals())


def _give(
    name: str, readable: Callable[[Row], Row], study: Path, plot: Plot, json: bool, flags: Row
) -> None:
    from fewlabels.cli.tables import print_noted_table
    from fewlabels.reporting.footnotes import table_notes

    plot = plot and figure_path(plot)
    table = getattr(saying_which(study, flags), name)(**flags)
    if plot:
        from fewlabels.reporting import drawing

        write_figure(getattr(drawing, f"plot_{name}")(table), plot)
    rows = table.to_pylist()
    if json:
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
