"""The labels of groups that are not complete yet. They are only ever appended."""

from __future__ import annotations

import json
import math
import time

from fewlabels.records import CANT_TELL
from fewlabels.store.database import Database

Draft = dict[int, float]  # codes, by each member's place in its group


def read_drafts(database: Database, row: int | None = None) -> list[tuple[int, Draft]]:
    """Each with its group's row, the latest last."""
    clause, values = ("", ()) if row is None else ("WHERE row = ?", (row,))
    found = database.query(f"SELECT row, labels FROM draft {clause} ORDER BY number", *values)
    return [
        (row, {member: CANT_TELL if code is None else code for member, code in json.loads(text)})
        for row, text in found
    ]


def count_drafts(database: Database) -> int:
    return int(database.value("SELECT coalesce(max(number), 0) FROM draft"))


def append_draft(database: Database, row: int, draft: Draft, labeler: str | None) -> None:
    labels = [
        (member, None if math.isnan(code) else code) for member, code in sorted(draft.items())
    ]
    database.query(
        "INSERT INTO draft (row, labels, labeler, time) VALUES (?, ?, ?, ?)",
        *(row, json.dumps(labels), labeler, time.time()),
    )
