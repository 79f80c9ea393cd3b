"""A leaderboard's rows in words, for the terminal, the report and the results page."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from fewlabels.analysis.best import Decision, advice
from fewlabels.analysis.ranking import Ranking
from fewlabels.errors import FewlabelsError
from fewlabels.metrics.battles import WIN_RATE_MEANS
from fewlabels.reporting.footnotes import table_notes
from fewlabels.reporting.wording import meaning, metric_name
from fewlabels.results import WARNINGS, notes_of
from fewlabels.snapshot.candidates import has_battles, is_about_ranking
from fewlabels.snapshot.quantity import Quantity
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.display import isolated

Row = Mapping[str, Any]
COLOURS_MEAN = "The leader's row is shaded, and those that are ruled out have a gray bar."
RANKS_MEAN = (
    "Each very likely has a rank in its range. The ranks come from comparing them in pairs, so go "
    "by those, and not by whether intervals overlap."
)


def board(
    snapshot: Snapshot, quantity: Quantity, leave_out_cant_tell: bool = False
) -> dict[str, Any] | None:
    """What a report and the page open with, as plain data. None if that is no ranking."""
    if not is_about_ranking(snapshot):
        return None
    try:
        ranking = Ranking(snapshot, quantity)
    except FewlabelsError:  # such as a metric of the labels, or one that some model lacks
        if has_battles(snapshot):
            raise
        return None
    best = Decision(ranking, None, leave_out_cant_tell).result()
    rows, first = ranking.table().to_pylist(), ranking.estimates[0]
    name = metric_name(first) + f" for class “{first.pos_label}”" * (first.pos_label is not None)
    is_of_sides = has_battles(snapshot) and first.metric == "win_rate"
    marks, notes = table_notes(rows)
    ends = [row[end] for row in rows for end in ("low", "high") if math.isfinite(row[end])]
    start, stop = min(ends, default=0), max(ends, default=0)
    digits = max(1 - math.floor(math.log10(stop - start or 1)), 0)

    def described(row: Row, cells: tuple[str, str], mark: str) -> dict[str, Any]:
        span = [(row[end] - start) / (stop - start or 1) for end in ("low", "value", "high")]
        role = "contender" if row["name"] in best.contenders else "out"
        return {
            "name": row["name"],
            "role": "leader" if row["name"] == best.name else role,
            "figure": cells[0],
            "interval": cells[1],
            "ranks": rank_range(row).replace("-", " to "),
            "n_labels": row["n_labels"],
            "mark": mark,
            "span": span if all(map(math.isfinite, span)) else None,  # along the axis, from 0 to 1
        }

    own = (note.text for note in notes_of(best) if note.kind not in WARNINGS)
    return {
        "advice": isolated(advice(best, name, "“{}”".format)),
        "leader": best.name,
        "is_decided": best.is_decided,
        "metric": isolated(name),
        "meaning": WIN_RATE_MEANS if is_of_sides else isolated(meaning(first)),
        "n_labels": best.n_labels,
        "axis": [f"{x:z,.{digits}f}" for x in (start, stop)] * bool(ends),
        "rows": list(map(described, rows, figure_cells(rows), marks)),
        "caption": f"{COLOURS_MEAN} {RANKS_MEAN}",
        "notes": [(mark, isolated(text)) for mark, text in (*(("", x) for x in own), *notes)],
    }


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
