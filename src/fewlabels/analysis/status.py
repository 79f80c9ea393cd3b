"""What a study understood of its pool, and how far its labeling has come."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

import numpy as np

from fewlabels.analysis.audit import digest
from fewlabels.analysis.tally import Count, tally
from fewlabels.pool.sources.addresses import describe
from fewlabels.questions.base import LabelType
from fewlabels.records import ROLES, Label, ModelColumns
from fewlabels.results import Plain, counted
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.store.settings import Settings
from fewlabels.values.text import listed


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
