"""One metric over several studies, and its change from each to the next."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import Any

import pyarrow as pa

from fewlabels.analysis.estimates import estimate
from fewlabels.errors import FewlabelsError
from fewlabels.inference.estimation import FEW_LABELS
from fewlabels.results import Estimate, Verdict, briefs, kind_of, title_of
from fewlabels.snapshot.quantity import Quantity, measure_of, metric_of
from fewlabels.snapshot.snapshot import Snapshot

NO_CHANGE = "no clear change"
ROUNDING = 1e-12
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
    verdict: Verdict | None

    @property
    def is_beyond_chance(self) -> bool:
        return self.low > ROUNDING or self.high < -ROUNDING


@dataclass(frozen=True)
class Period:
    name: str
    estimate: Estimate
    change: Change | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Trend:
    periods: tuple[Period, ...]
    worse_by: float | None

    @property
    def title(self) -> str:
        return title_of(replace(self.periods[-1].estimate, model=None))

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
        *_, before, last = self.periods
        if last.change is None or last.change.verdict is None:
            return ""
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
            rows.append({**row, "note": "\n".join(one.notes)})
        return pa.Table.from_pylist(rows, _SCHEMA)


def follow(
    studies: Mapping[str, Snapshot],
    quantity: Quantity,
    confidence_level: float,
    worse_by: float | None = None,
    greater_is_better: bool | None = None,
) -> Trend:
    """`studies` come oldest first. What `quantity` leaves out is as in the newest."""
    _require_comparable(studies)
    *_, (last, newest) = studies.items()
    try:
        quantity = _spelled_out(newest, quantity)
    except FewlabelsError as error:
        raise FewlabelsError(f"{last}: {error}") from error
    measure = measure_of(newest, quantity)
    direction = measure.direction if measure.needs_model else 0  # more of a class may be either
    if greater_is_better is not None:
        direction = 1 if greater_is_better else -1
    _check_gate(worse_by, direction, measure.name)

    periods: list[Period] = []
    for name, snapshot in studies.items():
        try:
            result = estimate(snapshot, quantity, confidence_level)
        except FewlabelsError as error:
            raise FewlabelsError(f"{name}: {error}") from error
        change, notes = None, briefs(result)
        if periods:
            before = periods[-1]
            change = _change(before.estimate, result, direction, worse_by)
            notes += _differences(studies[before.name], snapshot, before.estimate, result)
            notes += _out_of_order(before.name, name)
        periods.append(Period(name, result, change, tuple(dict.fromkeys(notes))))
    return Trend(tuple(periods), worse_by)


def _require_comparable(studies: Mapping[str, Snapshot]) -> None:
    if len(studies) < 2:
        raise FewlabelsError(
            "A trend needs two studies or more, oldest first. For the periods within one study, "
            "use `estimate --by` (estimate_by)."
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
    binding = measure.binding
    return replace(
        quantity,
        metric=quantity.metric or snapshot.settings.metrics[0],
        pos_label=snapshot.label(measure.positive),
        beta=binding.beta,
        k=binding.k if "k" in metric.options else None,
        at_precision=binding.at_precision if "at_precision" in metric.options else None,
    )


def _check_gate(worse_by: float | None, direction: int, name: str) -> None:
    if worse_by is None:
        return
    if isinstance(worse_by, bool) or not (isinstance(worse_by, Real) and 0 <= worse_by < math.inf):
        raise FewlabelsError(
            f"worse_by is a number of 0 or more, in the units of {name}, not {worse_by!r}. Give "
            "one percentage point as 0.01."
        )
    if not direction:
        raise FewlabelsError(
            f"Is a higher {name} better or worse? Say so with greater_is_better= "
            "(--greater-is-better or --lower-is-better)."
        )


def _change(old: Estimate, new: Estimate, direction: int, worse_by: float | None) -> Change:
    """By the method of variance estimates recovery (Newcombe 1998, method 10).

    It needs errors that are uncorrelated. They are, also where one study has learned from the
    other: whatever a study believes, its own draws leave it unbiased.
    """
    value = new.value - old.value
    low = value - math.hypot(new.value - new.low, old.high - old.value)
    high = value + math.hypot(new.high - new.value, old.value - old.low)
    if any(one.low < one.high and one.n_labels < FEW_LABELS for one in (old, new)):
        low = high = math.nan
    verdict: Verdict | None = None
    if worse_by is not None:
        worst, best = (low, high) if direction > 0 else (-high, -low)
        limit = -worse_by - ROUNDING
        verdict = "pass" if worst >= limit else "fail" if best < limit else "undecided"
    change = Change(value, low, high, "not measured" if math.isnan(low) else NO_CHANGE, verdict)
    if not change.is_beyond_chance:
        return change
    words = ("worse", "better")[::direction] if direction else ("lower", "higher")
    return replace(change, reading=words[value > 0])


def _differences(old: Snapshot, new: Snapshot, before: Estimate, now: Estimate) -> list[str]:
    """What else has changed, and may be what the figure shows."""

    def described(snapshot: Snapshot, result: Estimate) -> dict[str, Any]:
        return {
            "the model": kind_of(result) and (result.model or snapshot.model_names[0]),
            "the metric's options": (result.k, result.at_precision, result.pos_label is None),
            "the classes": set(map(str, snapshot.label_type.offered)),
            "the scale": snapshot.label_type.limits,
            "the pair": snapshot.settings.roles.pair,
            "the column of weights": snapshot.settings.roles.weight,
            "whether an expert has reviewed the labels": snapshot.is_reviewed,
        }

    then = described(old, before)
    changed = [name for name, value in described(new, now).items() if value != then[name]]
    return [f"Not as in the study before: {', '.join(changed)}."] * bool(changed)


def _out_of_order(before: str, name: str) -> list[str]:
    """A shell's * puts week10 before week2."""

    def by_number(text: str) -> str:
        return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), text)

    if before < name and by_number(before) > by_number(name):
        return [f"It is compared with {before}. If that is the later one, give them oldest first."]
    return []
