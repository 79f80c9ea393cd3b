"""Commands that look behind the figures: at weak slices, errors, labels, labelers and strata."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.labeling.sheets import print_csv
from fewlabels.cli.output import (
    print_estimates,
    print_json,
    print_result,
    print_table,
    say,
    say_written,
    saying_which,
)

if TYPE_CHECKING:
    import pyarrow as pa

MOST_ROWS, MOST_COLUMNS, LONGEST_CELL = 30, 8, 40
Output = Annotated[
    Path | None, Option("--output", "-o", help="A new .csv, .tsv, .xlsx, .jsonl or .parquet file.")
]
_LEGEND = """
The means are of the held-out labels, which did not make the strata. They include seed labels and
share their bias. A feature's figure is its shift from the pool's mean, in standard deviations."""


def weak_slices(
    study: options.StudyFile,
    metric: Annotated[
        str | None, Option(help="A mean over rows. Default: the study's, or accuracy.")
    ] = None,
    columns: Annotated[
        list[str] | None, Option(help="The columns to search. Default: features, shown and kept.")
    ] = None,
    pos_label: options.PosLabel = None,
    k: options.K = None,
    model: options.Model = None,
    confidence_level: Annotated[
        float, Option(help="At 0.95, at most 5% of studies report a slice that is not weak.")
    ] = 0.95,
    json: options.Json = False,
    question: options.Question = None,
) -> None:
    """Search the columns, and pairs of them, for slices where the model is worse."""
    found = options.call(saying_which(fl.load_study(study), question).weak_slices, locals())
    print_estimates(found, json)
    if not (found or json):
        say(
            "No slice is clearly worse than the other rows. A small or mild one could still hide: "
            "more labels, or fewer --columns, make the search more sensitive."
        )


def errors(
    study: options.StudyFile,
    output: Output = None,
    model: options.Model = None,
    json: options.Json = False,
    question: options.Question = None,
) -> None:
    """List the labeled rows that the model got wrong, the worst first."""
    from fewlabels.values.display import as_json, column_values

    table = saying_which(fl.load_study(study), question).errors(model=model, question=question)
    if output is not None:
        _write(table, output)
        return
    shown = table if json else table.select(table.column_names[:MOST_COLUMNS])[:MOST_ROWS]
    values = zip(*map(column_values, shown.columns), strict=True)
    rows = [dict(zip(shown.column_names, as_json(row), strict=True)) for row in values]
    if json:
        print_json(rows)
    elif not rows:
        say("No labeled row is an error.")
    else:
        print_table([{name: _short(value) for name, value in row.items()} for row in rows])
        say(f"\nShown: {len(rows):,} of {table.num_rows:,}. -o FILE writes them all, in full.")


def labels(
    study: options.StudyFile, output: Output = None, question: options.Question = None
) -> None:
    """Give the labeled rows, with a weight that makes them stand for the pool.

    Without that weight they are no test set. Prints CSV unless -o names a file.
    """
    table = saying_which(fl.load_study(study), question).labels(question=question)
    if output is None:
        print_csv(table)
    else:
        _write(table, output)
    say(table.schema.metadata[b"note"].decode(), file=sys.stderr)


def _write(table: pa.Table, path: Path) -> None:
    from fewlabels.exchange.sheets import write_new_table

    write_new_table(table, path)
    say_written(table.num_rows, path)


def _short(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL - 1]}…"


def agreement(
    study: options.StudyFile,
    confidence_level: options.ConfidenceLevel = 0.95,
    json: options.Json = False,
    question: options.Question = None,
) -> None:
    """Show how far labelers agree, each one's record, and what they confuse."""
    opened = saying_which(fl.load_study(study), question)
    print_result(options.call(opened.agreement, locals()), json)


def strata(
    study: options.StudyFile, json: options.Json = False, question: options.Question = None
) -> None:
    """Show a stratified method's strata, and what sets each apart."""
    with fl.load_study(study) as opened:
        rows = opened.strata(question=question).to_pylist()
    if json:
        print_json(rows)
    else:
        print_table(rows)
        say(_LEGEND)
