"""Estimates as tables in the terminal."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fewlabels.cli.output import print_columns, print_table, say
from fewlabels.reporting.footnotes import Footnotes, footnotes, table_notes
from fewlabels.results import Estimate, figures, notes_of, title_of

MOST_IN_A_GRID = 12
LONGEST_HEADING = 12  # longer names of classes are numbered


def interval_cell(value: float, low: float, high: float, percent: bool = False) -> str:
    middle, interval = figures(value, low, high, percent)
    return middle if math.isnan(value) else f"{middle} ({interval})"


def print_notes(notes: Iterable[tuple[str, str]]) -> None:
    for mark, text in notes:
        say(f"[{mark}] {text}" if mark else text)


def print_noted_table(rows: Sequence[Mapping[str, Any]], noted: Footnotes) -> None:
    marks, notes = noted
    extra = [{"note": _bracketed(mark)} if any(marks) else {} for mark in marks]
    print_table([{**row, **mark} for row, mark in zip(rows, extra, strict=True)])
    print_notes(notes)


def _bracketed(mark: str) -> str:
    return f"[{mark}]" if mark else ""


def print_side_by_side(
    heading: str,
    names: Sequence[str],
    columns: Sequence[Sequence[Estimate]],
    n_labels: Sequence[int],
) -> None:
    """A line for each class or slice, and a column for each metric."""
    estimates = [one for column in columns for one in column]
    marks, notes = footnotes(estimates)
    cells = [
        f"{interval_cell(one.value, one.low, one.high)} {_bracketed(mark)}".rstrip()
        for one, mark in zip(estimates, marks, strict=True)
    ]
    table = [[heading, *names]]
    for index, column in enumerate(columns):
        first, own = column[0], cells[index * len(names) : (index + 1) * len(names)]
        pos_label = first.pos_label if first.slice is not None else None
        table.append([title_of(replace(first, pos_label=pos_label, slice=None)), *own])
        table += _judge_columns(column)
    print_columns([*table, ["labels", *(f"{n:,}" for n in n_labels)]], right={len(table)})
    level = f"In brackets: {100 * estimates[0].confidence_level:g}% intervals."
    say()
    readings = {
        note.text: "" for one in estimates for note in notes_of(one) if note.kind == "reading"
    }
    print_notes([("", level)] * any(one.low < one.high for one in estimates))
    print_notes([*(("", text) for text in readings), *notes])


def _judge_columns(column: Sequence[Estimate]) -> list[list[str]]:
    table = []
    for name in dict.fromkeys(judge.name for one in column for judge in one.judges):
        alone, off = [f"{name} alone"], ["off by"]
        for one in column:
            own = next((judge for judge in one.judges if judge.name == name), None)
            alone.append("-" if own is None else figures(own.value, one.low, one.high)[0])
            off.append("-" if own is None else interval_cell(own.difference, own.low, own.high))
        table += [alone, off]
    return table


def print_confusion(cells: Sequence[Mapping[str, Any]], n_classes: int, level: float) -> None:
    """A grid with each interval under its figure or, with many classes, a list."""
    if n_classes > MOST_IN_A_GRID:
        cells = sorted(cells, key=lambda cell: -cell["share"])
        rows = [
            {name: str(cell[name]) for name in ("label", "prediction")}
            | {"share": interval_cell(cell["share"], cell["low"], cell["high"], True)}
            | {"labels": cell["n_labels"]}
            for cell in cells
        ]
        print_noted_table(rows, table_notes(cells))
        return
    names = heads = [str(cell["prediction"]) for cell in cells[:n_classes]]
    if max(map(len, names)) > LONGEST_HEADING:
        heads = [f"({number})" for number in range(1, n_classes + 1)]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    marks, notes = table_notes(cells)
    has_intervals = any(cell["low"] < cell["high"] for cell in cells)
    n_lines = 2 if has_intervals else 1
    table = [["label \\ predicted", *(line for name in names for line in (name, "")[:n_lines])]]
    table += [[head] for head in heads]
    for index, (cell, mark) in enumerate(zip(cells, marks, strict=True)):
        share, low, high = (_percent(cell[end]) for end in ("share", "low", "high"))
        table[1 + index % n_classes] += (_bracketed(mark) + share, f"{low}-{high}")[:n_lines]
    print_columns(table, right=range(1, len(table)))
    below = f", each above its {100 * level:g}% interval" * has_intervals
    say(f"\nPercent of the pool{below}.")
    print_notes(notes)


def _percent(share: float) -> str:
    if math.isnan(share):
        return "?"
    return f"{100 * share:.1g}" if 0 < share < 0.0005 else f"{100 * share:z.1f}"
