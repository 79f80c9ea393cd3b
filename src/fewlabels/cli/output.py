"""Printing. Text from a pool is never read as markup or as a terminal's escape codes."""

from __future__ import annotations

import errno
import io
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TextIO

from fewlabels.errors import FewlabelsError

if TYPE_CHECKING:
    from fewlabels.results import Estimate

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
        raise FewlabelsError(
            f"The output cannot be written ({error.strerror}). {remedy}".strip()
        ) from error


def say(text: object = "", file: TextIO | None = None) -> None:
    """A letter that the output's encoding lacks is escaped, as a control character is."""
    with printing() if file in (None, sys.stdout) else nullcontext(file) as out:
        plain = _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))
        encoding = getattr(out, "encoding", None) or "utf-8"
        print(plain.encode(encoding, "backslashreplace").decode(encoding), file=out)


def print_json(data: Any) -> None:
    from fewlabels.results import plain

    say(json.dumps(plain(data), indent=2, default=str))


def print_estimates(estimates: Iterable[Estimate], as_json: bool) -> None:
    if as_json:
        print_json(list(estimates))
        return
    said: set[str] = set()
    for estimate in estimates:
        headline, *notes = str(estimate).split("\n")
        # A note that is common to several metrics is printed once.
        its_own = math.isnan(estimate.value) or estimate.slice is not None
        fresh = [note for note in notes if its_own or note not in said]
        say("\n".join([headline, *fresh]))
        said.update(notes)


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Aligned columns: numbers to the right, to four significant digits."""

    def cell(value: Any) -> str:
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return "-"
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return str(value)

    columns = []
    for name in rows[0] if rows else ():
        cells = [name, *(cell(row[name]) for row in rows)]
        align = str.ljust if isinstance(rows[0][name], str) else str.rjust
        columns.append([align(text, max(map(len, cells))) for text in cells])
    for line in zip(*columns, strict=True):
        say("  ".join(line).rstrip())
