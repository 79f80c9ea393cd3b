"""The notes of many estimates, each said once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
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
    """What an interval assumes stands beside it, even if that was `said` before."""
    assumed = {n.in_brief for one in estimates for n in one._notes if n.kind == "assumption"}
    return marked([briefs(one) for one in estimates], set(said) - assumed)


def marked(texts: Sequence[Sequence[str]], said: Collection[str] = ()) -> Footnotes:
    """A note that was `said` before is left out, unless it singles out a few."""
    letters, mark_of = chain(ascii_lowercase, map(str, count(27))), {}
    for text, n in Counter(filter(None, chain(*texts))).items():
        if text not in said or 2 * n <= len(texts):
            mark_of[text] = "" if n == len(texts) else next(letters)
    marks = [",".join(m for text, m in mark_of.items() if m and text in own) for own in texts]
    return Footnotes(marks, sorted((mark, text) for text, mark in mark_of.items()))
