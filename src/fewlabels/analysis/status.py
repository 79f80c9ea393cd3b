"""What a study understood of its pool, and how far its labeling has come."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple

import numpy as np

from fewlabels.pool.sources.addresses import describe
from fewlabels.questions.base import LabelType
from fewlabels.records import ROLES, Label, ModelColumns, is_cant_tell
from fewlabels.results import Plain, counted
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.store.events import Event
from fewlabels.store.settings import Settings
from fewlabels.store.standing import own_answers, person
from fewlabels.values.text import listed, texts


class Count(NamedTuple):
    name: str
    n: int
    meaning: str
    rows: tuple[int, ...] = ()  # for those that an owner may want to look up


class Person(NamedTuple):
    name: str
    n_answers: int  # "can't tell" and second opinions included
    n_reviews: int


@dataclass(frozen=True)
class AnswerTally:
    """Of rows, by the answer that stands. The results page and the report count by it too."""

    n_drawn: int
    n_random_sample: int
    n_seed: int  # the labels that are neither
    n_outside: int
    unsure: tuple[int, ...]
    outstanding: tuple[int, ...]
    n_shared: int
    n_reviews: int
    n_unsure_reviews: int
    n_corrected: int
    n_sighted: int
    people: tuple[Person, ...]

    @property
    def n_labels(self) -> int:
        return self.n_drawn + self.n_random_sample + self.n_seed

    def counts(self) -> list[Count]:
        """The labels, their kinds, which add up to them, and whatever else there is any of."""
        kinds = [
            Count("drawn", self.n_drawn, "Picked at random, each with a known chance."),
            Count("brought", self.n_random_sample, "The owner says they are a random sample."),
            Count("seed labels", self.n_seed, "They guide the draws, and count for themselves."),
        ]
        others = [
            Count("can't tell", len(self.unsure), "They are not among the labels.", self.unsure),
            Count("outstanding", len(self.outstanding), "Out, with no answer.", self.outstanding),
            Count("shared", self.n_shared, "Several labelers answered these."),
            Count("reviewed", self.n_reviews, "An expert answered these again."),
            Count("  can't tell", self.n_unsure_reviews, "The expert gave these no label."),
            Count("corrected", self.n_corrected, "The last answer counts."),
            Count("not blind", self.n_sighted, "A model's or a judge's outputs were in sight."),
            Count("from outside", self.n_outside, "Labels of other pools. They guide the draws."),
        ]
        total = Count("labels", self.n_labels, "")
        if self.n_labels == self.n_drawn:
            total, kinds = total._replace(meaning=kinds[0].meaning * bool(self.n_drawn)), []
        parts = [one._replace(name=f"  {one.name}") for one in kinds]
        return [total, *(one for one in (*parts, *others) if one.n)]


def tally(snapshot: Snapshot) -> AnswerTally:
    labels, replay = snapshot.pool_labels, snapshot.replay
    usable = labels.usable()
    seeds = set(usable.rows[usable.is_seed].tolist())
    n_random_sample = len(seeds.intersection(snapshot.random_sample))
    standing = [replay.standing[row] for row in labels.rows.tolist()]
    return AnswerTally(
        n_drawn=len(usable.rows) - len(seeds),
        n_random_sample=n_random_sample,
        n_seed=len(seeds) - n_random_sample,
        n_outside=snapshot.n_outside_labels,
        unsure=tuple(answer.row for answer in standing if is_cant_tell(answer.value)),
        outstanding=tuple(snapshot.outstanding),
        n_shared=len(replay.shared()),
        n_reviews=len(snapshot.reviews.standing),
        n_unsure_reviews=sum(is_cant_tell(a.value) for a in snapshot.reviews.standing.values()),
        n_corrected=sum(answer.kind == "correction" for answer in standing),
        n_sighted=sum(not a.blind for a in standing if a.row not in seeds),
        people=_people(snapshot),
    )


def _people(snapshot: Snapshot) -> tuple[Person, ...]:
    """Those with a name, the busiest first."""
    given: dict[str | None, list[Event]] = {}
    first = (a for all_ in snapshot.replay.answers.values() for a in own_answers(all_).values())
    holders = {draw.row: draw.holder for draw in snapshot.review_draws}
    reviews = (  # one that was told with no name is that of whoever asked for the row
        answer._replace(labeler=answer.labeler or holders.get(row))
        for row, answer in snapshot.reviews.standing.items()
    )
    for answer in (*first, *reviews):
        given.setdefault(person(answer.labeler), []).append(answer)
    people = []
    for answers in sorted(given.values(), key=len, reverse=True):
        n_reviews = sum(answer.purpose == "review" for answer in answers)
        if name := answers[0].labeler:
            people.append(Person(name, len(answers) - n_reviews, n_reviews))
    return tuple(people)


@dataclass(frozen=True, kw_only=True)
class Status(Plain):
    """A study's set-up and progress. It prints as a table."""

    n_pool_rows: int
    n_frame_rows: int
    classes: tuple[Label, ...]
    pos_label: Label | None
    metrics: tuple[str, ...]
    method: str
    rng: int
    n_rounds: int
    n_labels: int  # of the pool's rows: seed labels included, "can't tell" not
    n_seed_labels: int
    n_outside_labels: int
    n_cant_tell: int
    n_outstanding: int
    notes: tuple[str, ...]
    address: str  # of the pool or index, as stored, and any query
    digest: str  # of the labels: it changes whenever one of them does
    _counts: tuple[Count, ...] = field(repr=False)
    _study_kind: str = field(repr=False)
    _unit: str = field(repr=False)
    _columns: tuple[tuple[str, str], ...] = field(repr=False)

    def __str__(self) -> str:
        return "\n".join(f"{name:<15}{text}" for name, text in status_lines(self))

    def _repr_html_(self) -> str:
        rows = (
            f"<tr><th>{escape(n)}</th><td>{escape(text)}</td></tr>"
            for n, text in status_lines(self)
        )
        return f"<table>{''.join(rows)}</table>"


def status_lines(found: Status) -> list[tuple[str, str]]:
    return [
        *set_up_lines(found),
        ("address", found.address),
        *((count.name, f"{count.n:,}") for count in found._counts),
        *(("note", note) for note in found.notes),
    ]


def set_up_lines(found: Status) -> list[tuple[str, str]]:
    whole = found.n_frame_rows == found.n_pool_rows
    kept = "all kept" if whole else f"{found.n_frame_rows:,} of them in the frame"
    classes = listed(found.classes) or f"none: this is {found._study_kind}"
    positive = "" if found.pos_label is None else f" (positive: {found.pos_label})"
    return [
        ("pool", f"{found.n_pool_rows:,} {found._unit}s, {kept}"),
        *found._columns,
        ("classes", classes + positive),
        ("method", f"{found.method}, rng {found.rng}"),
        ("rounds", f"{found.n_rounds:,}"),
        ("digest", found.digest),
    ]


def status(snapshot: Snapshot) -> Status:
    settings, d, found = snapshot.settings, snapshot.frame().d, tally(snapshot)
    return Status(
        n_pool_rows=round(float(d.sum())),
        n_frame_rows=int(np.count_nonzero(d)),
        classes=snapshot.label_type.offered,
        pos_label=snapshot.label(settings.positive),
        metrics=settings.metrics,
        method=settings.method,
        rng=settings.rng,
        n_rounds=len(snapshot.rounds),
        n_labels=found.n_labels,
        n_seed_labels=found.n_labels - found.n_drawn,
        n_outside_labels=found.n_outside,
        n_cant_tell=len(found.unsure),
        n_outstanding=len(found.outstanding),
        digest=digest(snapshot),
        _counts=tuple(found.counts()),
        notes=settings.notes,
        address=describe(settings.origin),
        _study_kind=snapshot.label_type.of_pool_rows.study_kind,
        _unit=snapshot.label_type.unit,
        _columns=_describe_columns(snapshot),
    )


def _describe_columns(snapshot: Snapshot) -> tuple[tuple[str, str], ...]:
    settings = snapshot.settings
    roles = settings.roles
    of_difference = ", as the models' difference" if settings.aim_at_difference else ""
    by_slice = (
        f", in each slice of {' and '.join(settings.aimed_columns)}" if settings.aim_by else ""
    )
    of_best = ", the lowest being best" * bool(settings.lower_is_better)
    if settings.best_within is not None:
        of_best += f", to name the best to within {settings.best_within:g}"
    models = [model for model in roles.models if not model.is_judge]
    main = next(iter(models), ModelColumns(""))
    judges = [
        judge.prediction + (f" (with {_describe_score(snapshot, judge)})" if judge.score else "")
        for judge in roles.models
        if judge.is_judge
    ]
    for judge in snapshot.verdicts.judges if snapshot.verdicts else ():
        n_verdicts = snapshot.n_rows if judge.has_verdict is None else int(judge.has_verdict.sum())
        judges.append(f"{judge.name} ({counted(n_verdicts, 'verdict')})")
    low, high = snapshot.label_type.of_pool_rows.limits
    lines = [
        ("question", settings.question),
        ("id", "the row's position, from 0" if snapshot.ids_are_positions else settings.pool_id),
        ("group", settings.group),
        ("rank", ", ".join(model.rank for model in models if model.rank)),
        (
            "prediction",
            ", ".join(m.prediction for m in models if m.prediction != m.rank)
            or "none" * (not judges),
        ),
        ("score", models and (_describe_score(snapshot, main) if main.score else "none")),
        ("judge", ", ".join(judges)),
        ("pair", roles.pair and "a is {}, b is {}".format(*roles.pair)),
        ("probabilities", main.proba and _listed([name for name in main.proba if name])),
        ("features", _listed(roles.features)),
        ("shown", listed(roles.show, 200) or "nothing but the id"),
        ("kept", roles.keep and _listed(roles.keep)),
        *((r.name, ", ".join(roles.columns_with(name=r.name))) for r in ROLES if r.name != "pair"),
        ("overlap", settings.overlap and f"{100 * settings.overlap:g}% get a second labeler"),
        ("scale", np.isfinite(low) and f"{low:g} to {high:g}"),
        ("label type", _named_type(settings.label_type)),
        ("aimed at", ", ".join(settings.metrics) + of_difference + by_slice + of_best),
    ]
    others = (one for one in snapshot.all_settings if one.question != settings.question)
    lines += [("other question", _describe_question(one)) for one in others]
    return tuple((name, str(text)) for name, text in lines if text)


def _describe_question(settings: Settings) -> str:
    label_type, (low, high) = settings.label_type, settings.label_type.limits
    labels = f"{low:g} to {high:g}" if np.isfinite(low) else listed(label_type.offered)
    models = listed([model.prediction for model in settings.roles.models])
    return (
        f"{settings.question} ({labels or label_type.name}), aimed at {listed(settings.metrics)}"
        + f", with {models}" * bool(models)
    )


def _describe_score(snapshot: Snapshot, model: ModelColumns) -> str:
    about = "" if model.score_class is None else f" for class {snapshot.label(model.score_class)}"
    return f"{model.score}, a {model.score_kind}{'' if model.score_kind == 'confidence' else about}"


def _listed(names: Sequence[str]) -> str:
    return listed(names) or "none"


def _named_type(label_type: LabelType) -> str:
    within = "".join(f" in {name}" for name in label_type.shown_columns)
    return label_type.name + within if "label_type" in label_type.of_pool_rows.arguments else ""


def digest(snapshot: Snapshot) -> str:
    """Of the labels and reviews that stand, and of the draws that they count for."""
    found: list[Any] = []
    for replay in (snapshot.replay, snapshot.reviews):
        rows = sorted(replay.standing)
        ids = texts(snapshot.take(rows, [snapshot.settings.roles.id]).column(0)).to_pylist()
        found.append([ids, [snapshot.label(replay.standing[row].value) for row in rows]])
    drawn = (*snapshot.draws, *snapshot.review_draws)
    standing = snapshot.replay.standing
    found.append([(d.round, d.row, d.probability) for d in drawn if d.row in standing])
    return hashlib.sha256(json.dumps(found).encode()).hexdigest()[:16]
