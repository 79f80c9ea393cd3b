"""How far a study's labelers agree, and what that means for its estimates."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from html import escape
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fewlabels.inference.agreement import UNDEFINED, Figure, alpha, pair_distance, weighted_share
from fewlabels.questions.numbers import Numbers
from fewlabels.records import Floats, Ints, is_cant_tell
from fewlabels.results import Estimate, counted, figures, figures_of
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.systems import folded
from fewlabels.store.events import Event
from fewlabels.store.standing import own_answers, person
from fewlabels.values.text import as_text

MOST_CONFUSIONS = 10
MOST_PRINTED = 20  # labelers
NEARLY_ALL = 0.9  # of the labeled rows: so many stand for the pool, however they were chosen

_LABELERS = pa.schema(
    {"labeler": pa.string()}
    | dict.fromkeys(("n_answers", "n_cant_tell", "n_shared"), pa.int64())
    | dict.fromkeys(("agreement", "low", "high"), pa.float64())
    | dict.fromkeys(("n_reviewed", "n_upheld"), pa.int64())
)
_CONFUSIONS = pa.schema(
    {"label": pa.string(), "other": pa.string(), "share": pa.float64(), "n_rows": pa.int64()}
)


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """How far labelers agree, over the whole pool. It prints as a few short tables."""

    share: Estimate  # of rows on which two labelers give the same label
    alpha: Estimate  # Krippendorff's: nominal for classes, and interval for numbers
    n_rows: int  # the shared rows that are compared
    labelers: pa.Table = field(compare=False)
    confusions: pa.Table = field(compare=False)
    notes: tuple[str, ...] = ()
    _whole: str = field(default="the pool", repr=False, compare=False)  # what shares are of

    def __str__(self) -> str:
        blocks = ["\n".join([*summary_lines(self), *self.notes])]
        for table in agreement_tables(self):
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            lines = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)
            blocks.append("\n".join(lines))
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def summary_lines(found: Agreement) -> list[str]:
    if not found.n_rows:
        return []
    lines = (f"{one.metric}  {'  ('.join(figures_of(one))})" for one in (found.share, found.alpha))
    return [f"{line}  from {counted(found.n_rows, 'compared row')}" for line in lines]


def agreement_tables(found: Agreement) -> list[list[list[str]]]:
    """Each begins with its headings."""
    people = [["labeler", "answers", "can't tell", "compared", "agrees", "upheld in review"]]
    for one in found.labelers.to_pylist()[:MOST_PRINTED]:
        agrees = "{} ({})".format(*figures(one["agreement"], one["low"], one["high"], True))
        people.append(
            [
                one["labeler"] or "(no name)",
                *(f"{one[name]:,}" for name in ("n_answers", "n_cant_tell", "n_shared")),
                agrees if one["n_shared"] else "",
                f"{one['n_upheld']:,} of {one['n_reviewed']:,}" if one["n_reviewed"] else "",
            ]
        )
    if not any(found.labelers["n_reviewed"].to_pylist()):
        people = [line[:-1] for line in people]
    confused = [["one said", "another said", f"share of {found._whole}", "rows"]] + [
        [one["label"], one["other"], f"{one['share']:.1%}", f"{one['n_rows']:,}"]
        for one in found.confusions.to_pylist()
    ]
    return [table for table in (people, confused) if table[1:]]


class Shared(NamedTuple):
    """The rows that several labelers have answered, and that stand for the pool."""

    rows: Ints
    weights: Floats
    answers: list[list[Event]]


def shared_rows(snapshot: Snapshot) -> Shared:
    """With all their answers; but not further ones that only disputed rows got, which would make
    those rows count for more.
    """
    found = snapshot.replay.shared()
    if snapshot.settings.overlap and len(found) < NEARLY_ALL * len(snapshot.replay.standing):
        found = {draw.row: found[draw.row] for draw in snapshot.seconds if draw.row in found}
    found = {row: [a for a in all_ if not is_cant_tell(a.value)] for row, all_ in found.items()}
    weight = folded(snapshot, snapshot.weight())
    mass = snapshot.before_review.evidence.answer_mass * weight if found else np.empty(0)
    rows = np.array([row for row in found if len(found[row]) > 1 and mass[row] > 0], np.intp)
    answers = [found[row] for row in rows.tolist()]
    fewest = min(map(len, answers), default=2)
    if all(len({a.value for a in group[:fewest]}) > 1 for group in answers if group[fewest:]):
        answers = [group[:fewest] for group in answers]
    return Shared(rows, mass[rows], answers)


def _votes(answers: list[list[Event]], is_nominal: bool) -> Floats:
    """(rows, labelers), as numbers, with NaN where a row has fewer."""
    codes = sorted({answer.value for group in answers for answer in group})
    numbers = {code: rank if is_nominal else code for rank, code in enumerate(codes)}
    votes = np.full((len(answers), max(map(len, answers))), np.nan)
    for values, group in zip(votes, answers, strict=True):
        values[: len(group)] = [numbers[answer.value] for answer in group]
    return votes


def is_handpicked(snapshot: Snapshot, shared: Shared) -> bool:
    """Whether the rows may have had a second look because they seemed wrong."""
    n_labeled = len(snapshot.replay.standing)
    return not snapshot.settings.overlap and 0 < len(shared.rows) < NEARLY_ALL * n_labeled


def agreement(snapshot: Snapshot, level: float) -> Agreement:
    shared, is_nominal = shared_rows(snapshot), not isinstance(snapshot.label_type, Numbers)
    share = reliability = UNDEFINED
    if n_rows := len(shared.rows):
        votes = _votes(shared.answers, is_nominal)
        share = weighted_share(1 - pair_distance(votes, True), shared.weights, level)
        reliability = alpha(votes, shared.weights, is_nominal, level, snapshot.label_type.limits)

    def named(metric: str, figure: Figure) -> Estimate:
        return Estimate(metric=metric, **figure._asdict(), confidence_level=level, n_labels=n_rows)

    return Agreement(
        share=named("agreement", share),
        alpha=named("krippendorff_alpha", reliability),
        n_rows=n_rows,
        labelers=_records(snapshot, shared, level),
        confusions=_confusions(snapshot, shared),
        notes=tuple(_notes(snapshot, shared, reliability)),
        _whole=snapshot.settings.roles.weight or "the pool",
    )


def team_agreement(snapshot: Snapshot, level: float) -> Agreement | None:
    """None where no labeler's answer has met another's."""
    return agreement(snapshot, level) if snapshot.replay.shared() or snapshot.is_reviewed else None


def _notes(snapshot: Snapshot, shared: Shared, reliability: Figure) -> list[str]:
    notes, overlap = [], snapshot.settings.overlap
    if not len(shared.rows):
        remedy = "" if overlap else " A study that is made with an overlap gets some."
        notes.append(f"No row has labels from two labelers yet.{remedy}")
    elif math.isnan(reliability.value):
        notes.append("Alpha is undefined: every shared row has had the same label.")
    if is_handpicked(snapshot, shared):
        notes.append(
            "The shared rows were not chosen at random. "
            "If they were looked at again because they seemed wrong, these figures are too low."
        )
    if n_waiting := sum(draw.state == "queued" for draw in snapshot.seconds):
        notes.append(
            f"Rows that wait for a second labeler: {n_waiting:,}. They go to the next who asks "
            "under another name."
        )
    return notes


def _records(snapshot: Snapshot, shared: Shared, level: float) -> pa.Table:
    reviews = {
        r: a.value for r, a in snapshot.reviews.standing.items() if not is_cant_tell(a.value)
    }
    given: dict[str | None, list[Event]] = {}
    for answers in snapshot.replay.answers.values():
        for who, answer in own_answers(answers).items():
            given.setdefault(who, []).append(answer)
    met: dict[str | None, list[tuple[float, float]]] = {}
    for answers, weight in zip(shared.answers, shared.weights, strict=True):
        for answer in answers:
            backing = (sum(a.value == answer.value for a in answers) - 1) / (len(answers) - 1)
            met.setdefault(person(answer.labeler), []).append((backing, weight))
    records: list[dict[str, Any]] = []
    for who, answers in sorted(given.items(), key=lambda item: -len(item[1])):
        shares, weights = np.array(met.get(who, [])).reshape(-1, 2).T
        figure = weighted_share(shares, weights, level) if len(shares) else UNDEFINED
        labels = [answer for answer in answers if not is_cant_tell(answer.value)]
        upheld = [reviews[a.row] == a.value for a in labels if a.row in reviews]
        n_unsure = len(answers) - len(labels)
        values = (answers[0].labeler, len(answers), n_unsure, len(shares), *figure[:3])
        records.append(dict(zip(_LABELERS.names, (*values, len(upheld), sum(upheld)), strict=True)))
    return pa.Table.from_pylist(records, _LABELERS)


def _confusions(snapshot: Snapshot, shared: Shared) -> pa.Table:
    mass: dict[tuple[float, float], float] = {}
    n_rows: Counter[tuple[float, float]] = Counter()
    for answers, weight in zip(shared.answers, shared.weights, strict=True):
        votes = sorted(answer.value for answer in answers)
        scale = shared.weights.sum() * math.comb(len(votes), 2)
        pairs = [(a, b) for a, b in combinations(votes, 2) if a != b]
        n_rows.update(set(pairs))
        for pair in pairs:
            mass[pair] = mass.get(pair, 0.0) + weight / scale
    commonest = sorted(mass, key=lambda pair: -mass[pair])[:MOST_CONFUSIONS]
    rows = [
        (*(as_text(snapshot.label(c)) for c in pair), mass[pair], n_rows[pair])
        for pair in commonest
    ]
    return pa.Table.from_pylist(
        [dict(zip(_CONFUSIONS.names, row, strict=True)) for row in rows], _CONFUSIONS
    )
