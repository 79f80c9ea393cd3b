"""One metric over several studies or periods, and its change from each to the next."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import eq
from typing import Any

import pyarrow as pa

from fewlabels.analysis.estimates import estimate
from fewlabels.analysis.every_slice import shared_level
from fewlabels.analysis.gates import ROUNDING, Shown, gate_bounds, notes_beside, verdict
from fewlabels.errors import FewlabelsError, explained
from fewlabels.inference.estimation import FEW_LABELS
from fewlabels.inference.sequence import Reach
from fewlabels.results import Estimate, Note, Verdict, briefs, kind_of, options_of, title_of
from fewlabels.snapshot.candidates import checked_gap
from fewlabels.snapshot.columns import crossed, shared_column, study_slices
from fewlabels.snapshot.quantity import Quantity, Slice, measure_of, metric_of
from fewlabels.snapshot.slicing import MISSING, MOST_SLICES, OTHER, Bins, has_order
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.text import listed

NO_CHANGE = "no clear change"
_FIGURES = ("value", "low", "high", "change", "change_low", "change_high")
_SCHEMA = pa.schema(
    {
        "study": pa.string(),
        **dict.fromkeys(_FIGURES, pa.float64()),
        "beyond_chance": pa.bool_(),
        "reading": pa.string(),
        "verdict": pa.string(),
        "metric": pa.string(),
        "n_labels": pa.int64(),
        "note": pa.string(),
    }
)


@dataclass(frozen=True)
class Change:
    """From the study before. Its ends are NaN if either study has no interval to rely on."""

    value: float
    low: float
    high: float
    reading: str
    verdict: Verdict | None = None

    @property
    def is_beyond_chance(self) -> bool:
        return self.low > ROUNDING or self.high < -ROUNDING


@dataclass(frozen=True)
class Period:
    name: str
    estimate: Estimate
    change: Change | None
    notes: tuple[str, ...]
    gate_notes: tuple[Note, ...]


@dataclass(frozen=True)
class Trend:
    periods: tuple[Period, ...]
    worse_by: float | None
    unit: str = "study"  # or "period"
    slice: str | None = None  # to which all the periods are confined

    @property
    def title(self) -> str:
        return title_of(replace(self.periods[-1].estimate, model=None, slice=self.slice))

    @property
    def confidence_level(self) -> float:
        return self.periods[-1].estimate.confidence_level

    def summary(self) -> str:
        """Which changes are beyond chance, and how many would seem so by luck."""
        changes = {one.name: one.change for one in self.periods if one.change is not None}
        n_measured = sum(not math.isnan(change.low) for change in changes.values())
        clear = [f"{name} ({c.reading})" for name, c in changes.items() if c.is_beyond_chance]
        if not n_measured:
            return "No change is measured yet."
        if not clear:
            return "No change is beyond chance. One that is within its interval may still be real."
        odds = f"{1 / (1 - self.confidence_level):,.0f}"
        luck = f" Where nothing has changed, up to 1 change in {odds} will seem so."
        return f"Beyond chance: {', '.join(clear)}." + luck * (n_measured > 1)

    def verdict_in_words(self) -> str:
        last = self.periods[-1]
        if last.change is None or last.change.verdict is None:
            return ""
        before = self.periods[-2]
        claim = f"worse than {before.name} by more than {self.worse_by:g}"
        return {
            "pass": f"pass: {last.name} is not {claim}.",
            "fail": f"fail: {last.name} is {claim}.",
            "undecided": f"undecided: the labels do not show whether {last.name} is {claim}.",
        }[last.change.verdict]

    def table(self) -> pa.Table:
        rows = []
        for one in self.periods:
            own, change = one.estimate, one.change
            row: dict[str, Any] = {end: getattr(own, end) for end in ("value", "low", "high")}
            row |= {"study": one.name, "metric": self.title, "n_labels": own.n_labels}
            if change is not None:
                row |= {"change": change.value, "change_low": change.low}
                row |= {"change_high": change.high, "beyond_chance": change.is_beyond_chance}
                row |= {"reading": change.reading, "verdict": change.verdict}
            rows.append({**row, "note": "\n".join(map(str, [*one.notes, *one.gate_notes]))})
        table = pa.Table.from_pylist(rows, _SCHEMA).rename_columns({"study": self.unit})
        if self.slice is None:
            return table
        return table.add_column(0, "slice", pa.repeat(self.slice, len(rows)))


def follow(
    studies: Mapping[str, Snapshot],
    quantity: Quantity,
    worse_by: float | None = None,
    greater_is_better: bool | None = None,
    leave_out_cant_tell: bool = False,
    slices: Mapping[str, Slice] | None = None,
    n_gates: int = 1,
) -> Trend:
    """`studies` come oldest first. What `quantity` leaves out is as in the newest.

    Within one study, each has its period among the `slices`. `n_gates` share the error rate.
    """
    if slices is None:
        _require_comparable(studies)
    *_, (last, newest) = studies.items()
    with explained(f"{last}: "):
        quantity = _spelled_out(newest, quantity)
    measure = measure_of(newest, quantity)
    direction = measure.direction if measure.needs_model else 0  # more of a class may be either
    if greater_is_better is not None:
        direction = 1 if greater_is_better else -1
    if worse_by is not None:
        checked_gap(worse_by, measure, "worse_by")
        if not direction:
            raise FewlabelsError(
                f"Is a higher {measure.name} better or worse? Say so with greater_is_better= "
                "(--greater-is-better or --lower-is-better)."
            )

    periods: list[Period] = []
    shown: list[Shown] = []
    for name, snapshot in studies.items():
        quantity = replace(quantity, slice=slices[name]) if slices else quantity
        with explained(f"{name}: "):
            result = estimate(snapshot, quantity)
            if worse_by is not None:
                own = measure_of(snapshot, quantity)
                level = shared_level(quantity.level, n_gates)
                shown.append(gate_bounds(snapshot, own, level, leave_out_cant_tell))
        change, notes, obstacles = None, briefs(result), list[Note]()
        if periods:
            before = periods[-1]
            change = _change(before.estimate, result, direction, measure.needs_labels)
            notes += _differences(studies[before.name], snapshot, before.estimate, result)
            if worse_by is not None:
                _require_alike(before.name, studies[before.name], name, snapshot)
                low, *_, high = shown[-1].reach.minus(shown[-2].reach)
                limits = (-worse_by, None) if direction > 0 else (None, worse_by)
                given = verdict(low, high, *limits)
                change = replace(change, verdict=given)
                obstacles = [
                    replace(note, text=f"{whose}: {note.text}")
                    for whose, one in zip((before.name, name), shown[-2:], strict=True)
                    for note in notes_beside(given, one.notes)
                ]
        periods.append(Period(name, result, change, tuple(dict.fromkeys(notes)), tuple(obstacles)))
    return Trend(tuple(periods), worse_by, "period" if slices else "study")


def _require_comparable(studies: Mapping[str, Snapshot]) -> None:
    if len(studies) < 2:
        raise FewlabelsError(
            "A trend needs two studies or more, oldest first. For the periods within one study, "
            "name its column of time with by= (--by)."
        )
    by_code: dict[str, str] = {}
    for name, snapshot in studies.items():
        if (first := by_code.setdefault(snapshot.settings.code, name)) != name:
            raise FewlabelsError(
                f"{first} and {name} are one study or copies of it, and share their labels. Give "
                "each study once."
            )
    for (before, old), (name, new) in pairwise(studies.items()):
        kinds = old.label_type.study_kind, new.label_type.study_kind
        if kinds[0] != kinds[1]:
            raise FewlabelsError(
                f"{before} is {kinds[0]} and {name} is {kinds[1]}, so they cannot be compared."
            )


def _spelled_out(snapshot: Snapshot, quantity: Quantity) -> Quantity:
    """So that every study gives the same figure, whatever its own set-up."""
    measure, metric = measure_of(snapshot, quantity), metric_of(snapshot, quantity)
    return replace(
        quantity,
        metric=quantity.metric or snapshot.settings.metrics[0],
        pos_label=snapshot.label(measure.positive),
        options=metric.options,
    )


def _require_alike(before: str, old: Snapshot, name: str, new: Snapshot) -> None:
    """A figure that has come to mean something else cannot be gated."""
    then, now = old.settings.roles, new.settings.roles
    changed = {
        "scale": old.label_type.of_pool_rows.limits != new.label_type.of_pool_rows.limits,
        "weights": (then.weight is None) != (now.weight is None),
        "sides of the pair": any(map(eq, then.pair, now.pair[::-1])),
    }
    if what := next(filter(changed.get, changed), None):
        raise FewlabelsError(
            f"{before} and {name} differ in their {what}, so a change between them says nothing "
            "of better or worse. Set both up alike, as like= (--like) does."
        )


def _change(old: Estimate, new: Estimate, direction: int, needs_labels: bool) -> Change:
    now, before = (Reach(one.low, one.value, one.value, one.high) for one in (new, old))
    low, value, _, high = now.minus(before)
    if needs_labels and any(o.low < o.high and o.n_labels < FEW_LABELS for o in (old, new)):
        low = high = math.nan
    change = Change(value, low, high, "not measured" if math.isnan(low) else NO_CHANGE)
    if not change.is_beyond_chance:
        return change
    words = ("worse", "better")[::direction] if direction else ("lower", "higher")
    return replace(change, reading=words[value > 0])


def _differences(old: Snapshot, new: Snapshot, before: Estimate, now: Estimate) -> list[str]:
    """What else has changed, and may be what the figure shows."""

    def described(snapshot: Snapshot, result: Estimate) -> dict[str, Any]:
        return {
            "the model": kind_of(result) and (result.model or snapshot.model_names[0]),
            "the metric's options": (options_of(result), result.pos_label is None),
            "the classes": set(map(str, snapshot.label_type.offered)),
            "the scale": snapshot.label_type.limits,
            "the pair": snapshot.settings.roles.pair,
            "the column of weights": snapshot.settings.roles.weight,
            "whether an expert has reviewed the labels": snapshot.is_reviewed,
        }

    then = described(old, before)
    changed = [name for name, value in described(new, now).items() if value != then[name]]
    return [f"Not as in the study before: {', '.join(changed)}."] * bool(changed)


def require_in_order(studies: Mapping[str, Snapshot], from_files: bool) -> None:
    """A shell's * sorts by letter, which puts week10 before week2, and april before march.

    So one sign against an alphabetical order is enough. Any other was typed, and takes two.
    """
    names = list(studies)
    is_alphabetical = names in (sorted(names), sorted(names, key=str.casefold))
    for before, name in pairwise(names):
        by_number = order_by_number(before, name)
        is_older = from_files and _began(studies[name]) < _began(studies[before])
        if is_alphabetical:
            is_wrong = by_number < 0 or (is_older and not by_number)
        else:
            is_wrong = by_number < 0 and is_older
        if is_wrong:
            sign = "by its name" if by_number else "by when its labeling began"
            raise FewlabelsError(
                f"{name} comes after {before}, but {sign} it is the earlier one. Give the studies "
                "oldest first: a shell's * sorts them by letter. If they are in order, say so "
                "with --in-order (in_order=True)."
            )


def _began(snapshot: Snapshot) -> float:
    return next((event.time for event in snapshot.events if event.kind == "answer"), math.nan)


def order_by_number(before: str, name: str) -> int:
    """1 or -1 where two names differ only in a count, or in a date that starts with its year."""
    first, second = re.split(r"([0-9]+)", before), re.split(r"([0-9]+)", name)
    if first[::2] != second[::2]:
        return 0
    pairs = [(a, b) for a, b in zip(first[1::2], second[1::2], strict=True) if int(a) != int(b)]
    if not pairs or (pairs[1:] and len(first[1]) != 4):
        return 0
    return 1 if int(pairs[0][0]) < int(pairs[0][1]) else -1


def periods_of(snapshot: Snapshot, by: str, bins: Bins) -> list[Slice]:
    """Oldest first. Rows with no time are left out."""
    name = shared_column(snapshot, by)
    found = study_slices(snapshot, name, MOST_SLICES if bins is None else bins)
    found = [one for one in found if one.name != MISSING]
    if len(found) < 2:
        raise FewlabelsError(f'A trend needs two periods or more, and "{name}" has {len(found)}.')
    if has_order(snapshot.column(name)):
        return found
    numbered = sorted(found, key=lambda one: list(map(int, re.findall("[0-9]+", one.name))))
    if all(order_by_number(a.name, b.name) > 0 for a, b in pairwise(numbered)):
        return numbered
    if (part := snapshot.frame().part) is not None and all(one.name != OTHER for one in found):
        arrival = {int(part[one.rows].min()): one for one in found}
        if len(arrival) == len(found):
            return [arrival[number] for number in sorted(arrival)]
    raise FewlabelsError(
        f'The order of "{name}" is unclear: {listed([one.name for one in found], 5)}. Give a '
        "column of dates, such as 2027-01-31, or of numbers."
    )


def within_each(snapshot: Snapshot, periods: list[Slice], column: str) -> dict[str, list[Slice]]:
    """For each value of the column, the periods in which it has rows."""
    each = {}
    for value in study_slices(snapshot, column):
        both = (crossed(period, value)._replace(name=period.name) for period in periods)
        each[value.name] = [one for one in both if one.rows.any()]
    return {name: own for name, own in each.items() if own}
