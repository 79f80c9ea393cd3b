"""A win rate is side a's, so it describes a system only if no system changes sides."""

from __future__ import annotations

import re
from itertools import combinations

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.records import Bools, Ints
from fewlabels.snapshot.rows import StudyRows
from fewlabels.values.columns import distinct
from fewlabels.values.text import quoted, snake_case, texts

_NO_SYSTEM = "win_rate would describe a position and no system"
_NESTED_ROWS = 5_000
_MOST_SYSTEMS = 500


def require_fixed_sides(study: StudyRows, metric: str, rows: Bools | None = None) -> None:
    if metric == "win_rate" and (problem := mixed_sides(study, rows)):
        raise FewlabelsError(problem)


def mixed_sides(study: StudyRows, rows: Bools | None = None) -> str | None:
    """Why these rows have no win rate, with the remedy."""
    roles = study.settings.roles
    if not roles.pair:
        return None
    if roles.system and rows is None:
        return f"{_NO_SYSTEM}. For each system's win rate, use `leaderboard`."
    among = ~study.is_outside() & (True if rows is None else rows)
    remedy = "make the study from a pool in which one system is always the first of the pair."
    for (first, second), values, codes in study.remembered("sides", lambda: _sides(study)):
        a, b = codes[:, among[: codes.shape[1]]]
        if (first, second) == roles.pair:
            pairs = set(zip(a[a != b].tolist(), b[a != b].tolist(), strict=True))
            if sum((y, x) in pairs for x, y in pairs) > max(len(pairs) / 2, 10):
                return f"{_NO_SYSTEM}: the pool has its answers in both orders. Instead, {remedy}"
            continue
        both = [name for name in values.take(np.intersect1d(a, b)).to_pylist() if name]
        # A system seldom meets itself, as two answers' languages would.
        if 0 < len(both) <= _MOST_SYSTEMS and np.mean(a == b) < 0.1 and len(np.unique(a)) > 1:
            return (
                f'{_NO_SYSTEM}: {quoted(both[0])} is now in "{first}", now in "{second}". '
                f"Ask for it with --by {first}, or {remedy}"
            )
    return None


def _sides(study: StudyRows) -> list[tuple[tuple[str, ...], pa.Array, Ints]]:
    """For twin columns, and for the pair itself: the values, and each row's two among them."""
    pair, found = study.settings.roles.pair, []
    names = [name for name in study.column_names if name not in (*pair, *study.model_names)]
    names = [name for name in names if study.column(name).type == pa.string()]
    for twins in (*filter(_are_twins, combinations(names, 2)), pair):
        columns = [study.column(name) for name in twins]
        most = study.n_rows if all(one.type == pa.string() for one in columns) else _NESTED_ROWS
        values, index = distinct(pa.chunked_array([texts(one[:most]) for one in columns]))
        found.append((twins, values, index.reshape(2, -1)))
    return found


def _are_twins(names: tuple[str, str]) -> bool:
    """As model_a and model_b are, and system1 and system2."""
    first, second = (re.findall(r"[^\W\d_]+|\d+", snake_case(name)) for name in names)
    return len(first) == len(second) > 1 and sum(map(str.__ne__, first, second)) == 1
