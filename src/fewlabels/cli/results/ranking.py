"""Commands that choose among several models or systems."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from typer import Exit

import fewlabels as fl
from fewlabels.cli.options import (
    Json,
    StudyFile,
    flags_of,
)
from fewlabels.cli.output import print_columns, print_json, say
from fewlabels.cli.results.decisions import EXIT_CODES

WIDTH, LONGEST_NAME, SHORTEST_BAR = 100, 32, 8


@flags_of("Study.leaderboard")
def leaderboard(study: StudyFile, json: Json = False, **flags: Any) -> None:
    """Rank the models or systems, with intervals and the ranks that each may hold."""
    opened = fl.load_study(study)
    rows = opened.leaderboard(**flags).to_pylist()
    if json:
        print_json(rows)
    else:
        print_leaderboard(rows, opened.best(**flags))


@flags_of("Study.best", confidence_level="At 0.95, at most 5% of studies ever decide wrongly.")
def best(study: StudyFile, json: Json = False, **flags: Any) -> None:
    """Name the best model or system. Safe to run after every batch.

    Exits with 0 for decided and 3 for undecided.
    """
    result = fl.load_study(study).best(**flags)
    if json:
        print_json(result)
    else:
        _say_wrapped(str(result))
    raise Exit(EXIT_CODES["pass" if result.is_decided else "undecided"])


def print_leaderboard(rows: Sequence[Mapping[str, Any]], found: fl.Best) -> None:
    from rich.cells import cell_len

    from fewlabels.analysis.best import advice
    from fewlabels.reporting.footnotes import table_notes
    from fewlabels.reporting.leaderboard import RANKS_MEAN, figure_cells, rank_range
    from fewlabels.results import title

    marks, notes = table_notes(rows)
    values, intervals = zip(*figure_cells(rows), strict=True)
    columns = [
        ["rank", *map(rank_range, rows)],
        ["name", *(_shortened(row["name"]) for row in rows)],
        [_shortened(title(found.metric, found.pos_label), 16), *values],
        [f"{100 * found.confidence_level:g}% interval", *intervals],
        ["labels", *(f"{row['n_labels']:,}" for row in rows)],
        *[["note", *(f"[{mark}]" if mark else "" for mark in marks)]] * any(marks),
    ]
    room = WIDTH - sum(2 + max(map(cell_len, column)) for column in columns)
    if room >= SHORTEST_BAR:
        columns.append(["", *_bars(rows, min(room, 40))])
    _say_wrapped(f"{advice(found)}\n")
    print_columns(columns, right={0, 2, 4})
    lines = [RANKS_MEAN, *(f"[{mark}] {text}" if mark else text for mark, text in notes)]
    _say_wrapped("\n".join(["", *lines]))


def _bars(rows: Sequence[Mapping[str, Any]], width: int) -> list[str]:
    spans = [(row["low"], row["value"], row["high"]) for row in rows]
    ends = [x for span in spans for x in span if math.isfinite(x)] or [0]
    step, bars = (max(ends) - min(ends)) / (width - 1) or 1, []
    for span in spans:
        if all(map(math.isfinite, span)):
            low, middle, high = (round((x - min(ends)) / step) for x in span)
            bars.append(" " * low + "-" * (middle - low) + "o" + "-" * (high - middle))
        else:
            bars.append("")
    return bars


def _shortened(name: str, most: int = LONGEST_NAME) -> str:
    """In the middle: names that begin alike tend to end differently."""
    from rich.cells import cell_len

    kept = most // 2 - 1
    while cell_len(name) > most:
        name, kept = f"{name[:kept]}..{name[-kept:]}", kept - 1
    return name


def _say_wrapped(text: str) -> None:
    from textwrap import fill

    from rich.cells import chop_cells

    filled = "\n".join(fill(line, WIDTH, subsequent_indent="  ") for line in text.split("\n"))
    for line in filled.split("\n"):  # wide letters take two columns
        say("\n".join(chop_cells(line, WIDTH)))
