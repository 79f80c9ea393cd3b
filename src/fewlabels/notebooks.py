"""Results as a notebook shows them."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from html import escape
from typing import Any, ParamSpec, TypeVar, cast

MOST_ROWS, LONGEST_CELL = 100, 300
_LEFT = ' style="text-align: left"'
_MARK = b"fewlabels"
P = ParamSpec("P")
T = TypeVar("T")


def kernel() -> Any:
    """The IPython of the Jupyter kernel that runs this, or None."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def html_table(
    head: Sequence[str], rows: Iterable[Sequence[str]], notes: Iterable[str] = ()
) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}{_LEFT}>{escape(c)}</{tag}>" for c in cells) + "</tr>"

    body = "".join(line(row, "td") for row in rows)
    below = "".join(f'<tr><td colspan="{len(head)}"{_LEFT}>{escape(n)}</td></tr>' for n in notes)
    # The class keeps two dollar signs from being set as a formula.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<thead>{line(head, 'th')}</thead><tbody>{body}{below}</tbody></table>"


def displayed(make: Callable[P, T]) -> Callable[P, T]:
    """Arrow's tables print column by column. In a notebook, those that this gives show as rows."""

    @wraps(make)
    def marked(*arguments: P.args, **options: P.kwargs) -> T:
        table: Any = make(*arguments, **options)
        if (shell := kernel()) is not None:
            html = shell.display_formatter.formatters["text/html"]
            if type(table) not in html and not hasattr(table, "_repr_html_"):
                html.for_type(type(table), _arrow_html)
            table = table.replace_schema_metadata({**(table.schema.metadata or {}), _MARK: b""})
        return cast(T, table)

    return marked


def _arrow_html(table: Any) -> str | None:
    if _MARK not in (marks := table.schema.metadata or {}):
        return None
    rows = zip(*(map(_cell, one.to_pylist()) for one in table[:MOST_ROWS].columns), strict=True)
    more = [f"The first {MOST_ROWS} of {len(table):,} rows."] * (len(table) > MOST_ROWS)
    note = marks.get(b"note", b"").decode(errors="replace")
    return html_table(table.column_names, rows, [*more, *note.splitlines()])


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:,.0f}" if abs(value) >= 1e3 else f"{value:.4g}"
    text = "" if value is None else str(value)
    return text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + "..."
