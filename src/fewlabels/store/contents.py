"""The content of each label that is a list, by its code."""

from __future__ import annotations

from collections.abc import Iterable

from fewlabels.labels.lists import codebook
from fewlabels.store.database import Database


def write_content(database: Database, code: float) -> None:
    if (content := codebook.stored_form(code)) is not None:
        database.query("INSERT OR IGNORE INTO label VALUES (?, ?)", int(code), content)


def read_contents(database: Database, codes: Iterable[float | None]) -> None:
    """Bring into the codebook any of these that another process wrote."""
    for code in (code for code in codes if code and codebook.may_lack(code)):
        if content := database.value("SELECT content FROM label WHERE code = ?", code):
            codebook.remember(code, content)
