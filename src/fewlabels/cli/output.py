"""Printing. Text from a pool is never read as markup or as a terminal's escape codes."""

from __future__ import annotations

import errno
import io
import json
import math
import re
import sys
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import fewlabels as fl

if TYPE_CHECKING:
    import pyarrow as pa

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@contextmanager
def printing(remedy: str = "") -> Iterator[TextIO]:
    """Standard output, which may be full, closed, or a pipe whose reader has gone."""
    try:
        if sys.stdout is None:
            raise OSError(errno.EBADF, "it is closed")
        yield sys.stdout
        sys.stdout.flush()
    except OSError as error:
        sys.stdout = io.StringIO()  # or Python would try what is left again as it exits
        raise fl.FewlabelsError(
            f"The output cannot be written ({error.strerror}). {remedy}".strip()
        ) from error


def say(text: object = "", file: TextIO | None = None) -> None:
    """A letter that the output's encoding lacks is escaped, as a control character is."""
    with printing() if file in (None, sys.stdout) else nullcontext(file) as out:
        plain = _printable(str(text))
        encoding = getattr(out, "encoding", None) or "utf-8"
        print(plain.encode(encoding, "backslashreplace").decode(encoding), file=out)


def print_json(data: Any) -> None:
    from fewlabels.results import plain

    say(json.dumps(plain(data), indent=2, default=str))


def print_result(result: Any, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        say(result)


def print_csv(table: pa.Table, remedy: str = "") -> None:
    from fewlabels.exchange.formats import csv_text

    with printing(remedy) as out:
        out.buffer.write(csv_text(table).encode())  # UTF-8 whatever the locale


def print_or_write(table: pa.Table, path: Path | None, is_export: bool = False) -> None:
    from fewlabels.exchange.sheets import write_table

    if path is None:
        print_csv(table)
    else:
        write_table(table, path, is_export)
        say_written(table.num_rows, path)


def typed(*words: object) -> str:
    """A command to run next."""
    from fewlabels.values.arguments import shell_words

    return shell_words("fewlabels", *words)


def saying_which(path: Path, flags: Mapping[str, Any]) -> fl.Study:
    """Opens a study, for output that does not name its question and might be taken for all."""
    study = fl.load_study(path)
    if "question" not in flags and study.questions[1:]:
        first, *others = study.questions
        say(f'This is only about "{first}". Give --question for {", ".join(others)}.', sys.stderr)
    return study


def say_written(n_rows: int, path: object) -> None:
    from fewlabels.results import counted

    say(f"Wrote {counted(n_rows, 'row')} to {path}.")


def print_estimates(estimates: Iterable[fl.Estimate], as_json: bool) -> None:
    if as_json:
        print_json(list(estimates))
        return
    from fewlabels.results import WARNINGS, alarms, lines_of, notes_of
    from fewlabels.values.display import isolated

    said: set[str] = set()
    for estimate in estimates:
        for alarm in set(alarms(estimate)) - said:
            say(isolated(alarm))
            said.add(alarm)
        headline, *notes = lines_of(estimate)
        # A note is printed in full once. A slice repeats it in brief, as does what assumes it.
        again = {
            str(note): note.in_brief if note.kind in WARNINGS else note.text
            for note in notes_of(estimate)
            if estimate.slice is not None or note.kind == "assumption" or math.isnan(estimate.value)
        }
        fresh = [again.get(note, "") if note in said else note for note in notes]
        say(isolated("\n  ".join(filter(None, [headline, *fresh]))))
        said.update(notes)


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Aligned columns: numbers to the right, to four significant digits."""

    def cell(value: Any) -> str:
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return "-"
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return str(value)

    names = list(rows[0]) if rows else []
    right = [index for index, name in enumerate(names) if not isinstance(rows[0][name], str)]
    print_columns([[name, *(cell(row[name]) for row in rows)] for name in names], right)


def print_columns(columns: Sequence[Sequence[str]], right: Container[int] = ()) -> None:
    from rich.cells import cell_len

    padded = []
    for index, column in enumerate(columns):
        cells = [_in_a_cell(text) for text in column]
        width = max(map(cell_len, cells))
        gaps = [" " * (width - cell_len(text)) for text in cells]
        pairs = zip(gaps, cells, strict=True) if index in right else zip(cells, gaps, strict=True)
        padded.append(list(map("".join, pairs)))
    for line in zip(*padded, strict=True):
        say("  ".join(line).rstrip())


def _in_a_cell(text: str) -> str:
    from fewlabels.values.display import isolated

    return isolated(_printable(re.sub(r"[\t\n]", " ", text)))


def _printable(text: str) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
