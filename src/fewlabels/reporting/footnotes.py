"""The notes of many estimates, each said once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count
from string import ascii_lowercase
from typing import Any, NamedTuple

from fewlabels.results import Estimate, briefs, notes_of


class Footnotes(NamedTuple):
    marks: list[str]  # of each estimate, as in "a,c"
    notes: list[tuple[str, str]]  # mark and text. One that all estimates have has no mark.


def footnotes(estimates: Sequence[Estimate], said: Iterable[str] = ()) -> Footnotes:
    """What an interval assumes stands beside it, even if that was `said` before."""
    return marked([briefs(one) for one in estimates], set(said) - assumed(estimates))


def assumed(estimates: Iterable[Estimate]) -> set[str]:
    return {
        note.in_brief for one in estimates for note in notes_of(one) if note.kind == "assumption"
    }


def table_notes(rows: Iterable[Mapping[str, Any]], said: Collection[str] = ()) -> Footnotes:
    """Of the rows of a table that has the column "note"."""
    return marked([row["note"].splitlines() for row in rows], said)


def marked(texts: Sequence[Sequence[str]], said: Collection[str] = ()) -> Footnotes:
    """A note that was `said` before is left out, unless it singles out a few."""
    letters, mark_of = chain(ascii_lowercase, map(str, count(27))), {}
    for text, n in Counter(filter(None, chain(*texts))).items():
        if text not in said or 2 * n <= len(texts):
            mark_of[text] = "" if n == len(texts) else next(letters)
    marks = [",".join(m for text, m in mark_of.items() if m and text in own) for own in texts]
    return Footnotes(marks, sorted((mark, text) for text, mark in mark_of.items()))
