"""A leaderboard's rows in words, for the terminal, the report and the results page."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

Row = Mapping[str, Any]
RANKS_MEAN = (
    "The ranks are those that each may truly hold. They are very likely right for all at once."
)


def rank_range(row: Row) -> str:
    best, worst = row["best_rank"], row["worst_rank"]
    return str(best) if best == worst else f"{best}-{worst}"


def figure_cells(rows: Sequence[Row]) -> list[tuple[str, str]]:
    """Each one's value and interval, all with the same digits, so that they can be compared."""
    widths = [width for row in rows if 0 < (width := row["high"] - row["low"]) < math.inf]
    sizes = [abs(row["value"]) for row in rows if math.isfinite(row["value"])]
    step = median(widths) if widths else max(sizes, default=1) / 100 or 1
    digits = max(1 - math.floor(math.log10(step)), 3 if max(sizes, default=0) < 10 else 0)

    def cells(row: Row) -> tuple[str, str]:
        value, low, high = (f"{row[end]:z,.{digits}f}" for end in ("value", "low", "high"))
        if math.isnan(row["high"] - row["low"]):
            return "-" if math.isnan(row["value"]) else value, "no interval"
        return value, "exact" if row["low"] == row["high"] else f"{low} to {high}"

    return list(map(cells, rows))
