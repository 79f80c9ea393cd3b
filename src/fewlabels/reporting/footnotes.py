"""The notes of many estimates, each said once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, count
from string import ascii_lowercase
from typing import NamedTuple

from fewlabels.results import Estimate


class Footnotes(NamedTuple):
    marks: list[str]  # of each estimate, as in "a,c"
    notes: list[tuple[str, str]]  # mark and text. One that all estimates have has no mark.


def briefs(estimate: Estimate) -> list[str]:
    return list(dict.fromkeys(filter(None, (note.in_brief for note in estimate._notes))))


def footnotes(estimates: Sequence[Estimate], said: Iterable[str] = ()) -> Footnotes:
    """Without the caveats that were `said`. What an interval assumes always stands beside it."""
    assumed = {n.in_brief for one in estimates for n in one._notes if n.kind == "assumption"}
    return marked([briefs(one) for one in estimates], set(said) - assumed)


def marked(texts: Sequence[Sequence[str]], said: Iterable[str] = ()) -> Footnotes:
    letters, skipped = chain(ascii_lowercase, map(str, count(27))), {"", *said}
    mark_of = {
        text: "" if all(text in own for own in texts) else next(letters)
        for text in dict.fromkeys(chain(*texts))
        if text not in skipped
    }
    marks = [
        ",".join(mark for text, mark in mark_of.items() if mark and text in own) for own in texts
    ]
    return Footnotes(marks, sorted((mark, text) for text, mark in mark_of.items()))
