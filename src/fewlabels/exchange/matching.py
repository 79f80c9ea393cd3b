"""Finding the study's row for a row of a sheet."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.exchange.cells import unguarded
from fewlabels.snapshot.members import places_in, pool_rows, spots
from fewlabels.store import draws
from fewlabels.store.draws import DrawRecord
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.answers import locate
from fewlabels.study.labeling.keys import LETTERS, member_key
from fewlabels.values.text import as_text, fold, quoted

_KEY = re.compile(f"[{LETTERS}]{{5}}(-[{LETTERS}]{{4,}}){{1,2}}")
_NUMBER = re.compile(r"[+-]?[0-9]{1,40}([.,][0-9]{1,40})?(e[+-]?[0-9]{1,2})?")


def looks_like_key(text: str) -> bool:
    return bool(_KEY.fullmatch(fold(text)))


def keyed(
    file: StudyFile, handed: Sequence[DrawRecord]
) -> list[tuple[str, DrawRecord, int | None]]:
    """For each row of a sheet: its key, its draw and, if that is of a group, its place there."""
    places = places_in(file, [draw.row for draw in handed])
    return [
        (member_key(draw.key, member), draw, member)
        for draw, members in zip(handed, places, strict=True)
        for member in members
    ]


class Matcher:
    """Knows the rows that have been handed out."""

    def __init__(self, file: StudyFile) -> None:
        self._file = file
        every = (draw for pile in draws.PILES for draw in draws.read_draws(file.database, pile))
        shown = [draw for draw in every if draw.state == "shown"]
        self._by_key = {key: (draw, member) for key, draw, member in keyed(file, shown)}
        self._draws: dict[int, list[DrawRecord]] = {}
        for draw in shown:
            self._draws.setdefault(draw.row, []).append(draw)
        ids = pool_rows(file, list(self._draws), []).column(0)
        self._ids = dict(zip(spots(file, list(self._draws)), map(as_text, ids), strict=True))

    def locate(self, key: str, id_: Any, place: str) -> tuple[int, int | None]:
        """The row and its member: by the key, or without one by the id."""
        if not key and not as_text(id_):
            raise FewlabelsError(
                f"{place}: there is a label, but no key or id. {NOTHING_RECORDED}\n"
                "Restore the row's key, or remove the label."
            )
        if not key:
            return self._file.locate(id_) or locate(self._file, unguarded(id_), place)
        if fold(key) not in self._by_key:
            raise FewlabelsError(f"{place}: key {quoted(key)} {self._unknown(fold(key))}")
        draw, member = self._by_key[fold(key)]
        row = draw.row, member
        seen, own = _essence(as_text(id_)), _essence(self._ids[row])
        if seen in self._essences and not _could_become(own, seen):
            raise FewlabelsError(
                f"{place}: key {quoted(key)} was given to id {quoted(self._ids[row])}, but stands "
                f"beside id {quoted(id_)}, which is another row's. {NOTHING_RECORDED}\n"
                "A column may have been sorted or pasted on its own. Undo that. Or, if each label "
                "is beside the right id, delete the key column."
            )
        return row

    def draw(self, key: str, row: int, review: bool) -> DrawRecord | None:
        """By which the row went out. None if it did not, or went to two and there is no key."""
        if key:
            return self._by_key[fold(key)][0]
        found = [draw for draw in self._draws.get(row, ()) if (draw.pile == "review") == review]
        return found[0] if len(found) == 1 else None

    def place_in_queue(self, row: int) -> tuple[int, int]:
        found = self._draws.get(row)
        return (found[0].round, found[0].position) if found else (-1, 0)

    @cached_property
    def _essences(self) -> set[Decimal | str]:
        return set(map(_essence, self._ids.values())) - {""}

    def _unknown(self, key: str) -> str:
        code = self._file.settings.code
        if looks_like_key(key) and not key.startswith(code):
            return (
                f'is from another study: this one\'s keys begin with "{code}". '
                f"{NOTHING_RECORDED}\nTell the study that the sheet came from."
            )
        return (
            f"is not one that this study handed out. {NOTHING_RECORDED}\nIf it was changed, "
            "restore it, or empty it to match by id. If the sheet came from a copy of this "
            "study, tell that copy."
        )


def _essence(id_: str) -> Decimal | str:
    """What is left of an id once a spreadsheet has had it."""
    text = fold(id_).removeprefix("'")
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text


def _could_become(own: Decimal | str, seen: Decimal | str) -> bool:
    """A spreadsheet keeps 15 digits of a number, and fewer where it writes 1.23E+17."""
    if isinstance(own, str) or isinstance(seen, str):
        return own == seen
    exponent = int(seen.as_tuple().exponent)
    last_digit = 10.0**exponent if exponent else 0.0
    return math.isclose(own, seen, rel_tol=1e-14, abs_tol=last_digit / 2)
