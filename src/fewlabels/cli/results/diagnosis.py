"""Commands that look behind the figures: at weak slices, errors, labels, labelers and strata."""

from __future__ import annotations

import sys
from typing import Any

import fewlabels as fl
from fewlabels.cli.options import (
    Json,
    Output,
    StudyFile,
    flags_of,
)
from fewlabels.cli.output import (
    print_estimates,
    print_json,
    print_or_write,
    print_result,
    print_table,
    say,
    saying_which,
)

MOST_ROWS, MOST_COLUMNS, LONGEST_CELL = 30, 8, 40
_LEGEND = """
The means are of the held-out labels, which did not make the strata. They include seed labels and
share their bias. A feature's figure is its shift from the pool's mean, in standard deviations."""


@flags_of("Study.weak_slices")
def weak_slices(study: StudyFile, json: Json = False, **flags: Any) -> None:
    """Search the columns, and pairs of them, for slices where the model is worse."""
    found = saying_which(study, flags).weak_slices(**flags)
    print_estimates(found, json)
    if not (found or json):
        say(
            "No slice is clearly worse than the other rows. A small or mild one could still hide: "
            "more labels, or fewer --columns, make the search more sensitive."
        )


@flags_of("Study.errors")
def errors(study: StudyFile, output: Output = None, json: Json = False, **flags: Any) -> None:
    """List the labeled rows that the model got wrong, the worst first."""
    from fewlabels.values.display import as_json, column_values

    table = saying_which(study, flags).errors(**flags)
    if output is not None:
        print_or_write(table, output)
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


@flags_of("Study.labels")
def labels(study: StudyFile, output: Output = None, **flags: Any) -> None:
    """Give the labeled rows, with a weight that makes them stand for the pool.

    Without that weight they are no test set. Prints CSV unless -o names a file.
    """
    table = saying_which(study, flags).labels(**flags)
    print_or_write(table, output)
    say(table.schema.metadata[b"note"].decode(), file=sys.stderr)


def _short(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL - 1]}…"


@flags_of("Study.agreement")
def agreement(study: StudyFile, json: Json = False, **flags: Any) -> None:
    """Show how far labelers agree, each one's record, and what they confuse."""
    print_result(saying_which(study, flags).agreement(**flags), json)


@flags_of("Study.strata")
def strata(study: StudyFile, json: Json = False, **flags: Any) -> None:
    """Show a stratified method's strata, and what sets each apart."""
    rows = fl.load_study(study).strata(**flags).to_pylist()
    if json:
        print_json(rows)
    else:
        print_table(rows)
        say(_LEGEND)
