"""What labelers see: the preview, the question about an unclear text, and the `show` command."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

import fewlabels as fl
from fewlabels.cli.options import (
    StudyFile,
    listed,
)
from fewlabels.cli.output import say
from fewlabels.errors import UnclearContent

T = TypeVar("T")

MOST_ROWS = 3  # of a group
MOST_CHARACTERS = 2_000


def show(
    study: StudyFile,
    columns: Annotated[
        list[str] | None, typer.Argument(help="The columns that labelers see from now on.")
    ] = None,
) -> None:
    """Print a row as labelers see it, or change what they see."""
    opened = fl.load_study(study)
    asking(opened.show, listed(columns or None))
    print_preview(opened)


def asking(attempt: Callable[[list[str] | None], T], columns: list[str] | None) -> T:
    """Where it is unclear what to show, a terminal's user says, and there is a second attempt."""
    try:
        return attempt(columns)
    except UnclearContent as error:
        if not (sys.stdin and sys.stdin.isatty()):
            raise
        chosen = list(error.sure)
        say("Labelers should see the thing judged, and nothing that a judge wrote.", sys.stderr)
        for name, cell in error.unclear.items():
            say(f"\n{name}: {cell}", sys.stderr)
            chosen += [name] * typer.confirm("Show it to labelers?", default=None, err=True)
        if not chosen and not typer.confirm("They would see none of these. Go on?", err=True):
            raise
    return attempt(chosen)


def print_preview(study: fl.Study) -> None:
    from fewlabels.exchange.outgoing import preview
    from fewlabels.study.study import file_of
    from fewlabels.values.display import column_values

    table = preview(file_of(study))
    if not file_of(study).settings.roles.show:
        say("\nLabelers see only a row's id. `fewlabels show` gives them columns.")
        return
    say("\nOne row, as labelers see it:")
    columns = {name: column_values(table[name][:MOST_ROWS]) for name in table.column_names}
    for number, cells in enumerate(zip(*columns.values(), strict=True)):
        lines = (f"{name}: {_in_words(cell)}" for name, cell in zip(columns, cells, strict=True))
        shown = "\n".join(line.replace("\n", "\n  ") for line in lines)
        say("\n" * bool(number) + textwrap.indent(shown, "  "))


def _in_words(cell: Any) -> str:
    from fewlabels.values.conversation import read_conversation
    from fewlabels.values.display import as_json
    from fewlabels.values.spelled import spelled_out

    text = spelled_out(as_json(cell))
    if turns := read_conversation(cell):
        text = "".join(
            f"\n{turn.speaker}: {f'[{part.title}] ' * bool(part.title)}{part.text or '[image]'}"
            for turn in turns
            for part in turn.parts
        )
    if (n_cut := len(text) - MOST_CHARACTERS) > 0:  # a judge's verdict tends to come last
        half = MOST_CHARACTERS // 2
        return f"{text[:half]} [{n_cut:,} more characters] {text[-half:]}"
    return text
