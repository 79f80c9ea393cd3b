"""The words that tell a row from the others, for the history."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import Any

from fewlabels.values.conversation import read_conversation
from fewlabels.values.spelled import SHORT, spelled_out

LENGTH = 160
COMPARED = 20_000  # characters of each text
COMMON_SHARE = 0.1  # of the other rows, which makes an opening a template's


def passages(value: Any) -> list[str]:
    """A cell's text, or that of each of its turns, with the system's last."""
    turns = read_conversation(value)
    if turns is None:
        texts = [spelled_out(value)]
    else:
        turns.sort(key=lambda turn: turn.side == "system")
        texts = [part.text for turn in turns for part in turn.parts]
    return [text for whole in texts if (text := " ".join(whole[:COMPARED].split()))]


class CommonOpenings:
    """How the texts in a sample of one column begin."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._texts = sorted(text for value in values for text in set(passages(value)))
        self._enough = max(2, round(COMMON_SHARE * len(values)))  # the row itself may be one

    def own_part(self, text: str) -> str:
        """What follows a long opening that many rows share. Nothing, if all have this text."""
        # In sorted order, the texts that begin most like this one are its neighbours.
        place = bisect_left(self._texts, text)
        near = self._texts[max(place - self._enough, 0) : place + self._enough]
        lengths = sorted(len(commonprefix([text, other])) for other in near)  # noqa: RUF071
        shared = lengths[-self._enough] if len(lengths) >= self._enough else 0
        if self._texts and self._texts[0] == self._texts[-1] == text:
            return ""
        if shared <= SHORT:
            return text
        if shared == len(text):
            return ""
        return "…" + text[max(text.rfind(" ", 0, shared) + 1, shared - SHORT // 2) :]


def summary_text(texts: Iterable[str]) -> str:
    """A passage if there is one, as that says more than any number; else the short values."""
    texts = [text for text in texts if text]
    long = [text for text in texts if len(text) > SHORT]
    return " · ".join(long or texts)[:LENGTH]
