"""What a study answers with, and how that is put into words."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, Literal, TypeVar

from fewlabels.notebooks import html_table
from fewlabels.records import Label

Verdict = Literal["pass", "fail", "undecided"]
NoteKind = Literal[
    "caveat",
    "saving",
    "assumption",
    "reading",
    "share",
    "elsewhere",
    "judge",
    "obstacle",
    "blanks",
    "alarm",
]
WARNINGS = ("caveat", "assumption", "blanks", "alarm")


@dataclass(frozen=True)
class Note:
    """Something to know beside a figure. Code goes by its kind and number, never by its text."""

    text: str
    # A "saving" has the number of labels that random sampling would need.
    # An "assumption" is about what no sample can settle, and is shown wherever the interval is.
    # A "judge" has what a judge alone makes of the metric, which `Estimate.judges` has too.
    # A "reading" says which way a difference points.
    # A weak slice has its "share" of the pool, and the metric "elsewhere".
    # An "alarm" says that the figure is likely a mistake, and is printed before it.
    # An "obstacle" keeps a gate from its verdict.
    kind: NoteKind = "caveat"
    number: float | None = None
    # For a table, where many figures have much the same note. "" leaves it out there.
    brief: str | None = None
    remedy: str = ""  # in the words of commands and options, which a report and the page leave out

    def __str__(self) -> str:
        return f"{self.text} {self.remedy}".strip()

    @property
    def in_brief(self) -> str:
        if self.kind not in WARNINGS:
            return ""
        return self.text if self.brief is None else self.brief


def briefs(*estimates: Estimate) -> list[str]:
    """Their notes as a table or a plot has them, each once."""
    found = (note.in_brief for one in estimates for note in one._notes)
    return list(dict.fromkeys(filter(None, found)))


def note_cell(*estimates: Estimate) -> str:
    """What a table's column "note" holds: a line for each."""
    return "\n".join(briefs(*estimates))


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def rounded(amount: float) -> str:
    return f"{float(f'{amount:.3g}'):,.15g}"


def figures(value: float, low: float, high: float, percent: bool = False) -> tuple[str, str]:
    """The value and its interval, with enough digits to tell the interval's ends apart."""
    if math.isnan(value):
        return "undefined", "no interval"
    scale, sign = (100, "%") if percent else (1, "")
    width = scale * (high - low)
    size = width if 0 < width < math.inf else scale * abs(value) / 10 or 1
    fewest = 1 if percent else 3 if abs(value) < 10 else 0
    digits = max(fewest, min((0 if percent else 1) - math.floor(math.log10(size)), 12))
    for extra in range(3):  # nearly all is not all, and a few is not none
        if value in (0, 1) or round(value, digits + extra + 2 * percent) not in (0, 1):
            digits += extra
            break
    middle, start, end = (f"{scale * x:z,.{digits}f}{sign}" for x in (value, low, high))
    if math.isnan(width):
        return middle, "no interval"
    return middle, f"{start} to {end}" if width else "exact"


def title(metric: str, pos_label: Label | None, *about: str | None) -> str:
    parts = [f"class {pos_label}"] * (pos_label is not None)
    parts += [part for part in about if part is not None]
    return f"{metric} ({', '.join(parts)})" if parts else metric


def plain(value: Any) -> Any:
    """As JSON holds it: NaN and the infinities become None, and private fields are left out."""
    if is_dataclass(value):
        value = {one.name: getattr(value, one.name) for one in fields(value)}
        return {name: plain(item) for name, item in value.items() if not name.startswith("_")}
    if hasattr(value, "to_pylist"):  # a table
        return plain(value.to_pylist())
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Plain:
    def to_dict(self) -> dict[str, Any]:
        """The fields, as `--json` prints them. What is undefined is None."""
        return dict(plain(self))

    def to_pandas(self) -> Any:
        """A data frame of the fields: one row, or one for each of its `slices`. Needs pandas."""
        return Results(getattr(self, "slices", ()) or [self]).to_pandas()


P = TypeVar("P", bound=Plain)


class Results(list[P]):
    """A list of results, which a notebook shows as one table."""

    def to_pandas(self) -> Any:
        """A data frame with a row for each. Needs pandas."""
        import pandas as pd  # type: ignore[import-untyped]

        public = ([one.name for one in fields(row) if one.repr] for row in self)  # type: ignore[arg-type]
        rows = [
            {n: getattr(row, n) for n in names} for row, names in zip(self, public, strict=True)
        ]
        return pd.DataFrame(rows).drop(columns="slices", errors="ignore")

    def _repr_html_(self) -> str | None:
        rows = [one for one in self if isinstance(one, Result)]
        return _html(rows) if rows else None


def _html(rows: Sequence[Result], notes: Sequence[str] = ()) -> str:
    """One result has its notes in full. Several share theirs, in brief."""
    cells = [one._cells() for one in rows]
    if rows[1:]:
        own = [dict.fromkeys(filter(None, (n.in_brief for n in one._notes))) for one in rows]
        shared = [text for text in own[0] if all(text in others for others in own)]
        if any(len(texts) > len(shared) for texts in own):
            for row, texts in zip(cells, own, strict=True):
                row["note"] = " ".join(text for text in texts if text not in shared)
        notes = [*notes, *shared]
    else:
        notes = [*filter(None, [getattr(rows[0], "_counted", "")]), *map(str, rows[0]._notes)]
    return html_table(list(cells[0]), [list(row.values()) for row in cells], notes)


@dataclass(frozen=True)
class JudgeFigure:
    """The metric if a judge's verdicts were the labels, and how far that is from the true one."""

    name: str
    value: float
    difference: float  # the judge's value minus the true one
    low: float  # the ends of that difference's interval
    high: float

    def __str__(self) -> str:
        says = f'Judge "{self.name}" alone says {figures(self.value, self.value, self.value)[0]}'
        if math.isnan(self.difference):
            return f"{says}."
        difference, interval = figures(self.difference, self.low, self.high)
        return f"{says}, which is off by {'+' * (self.difference > 0)}{difference} ({interval})."


@dataclass(frozen=True, kw_only=True)
class Result(Plain):
    """What estimates, checks and forecasts share."""

    metric: str
    pos_label: Label | None = None
    model: str | None = None
    k: int | None = None
    at_precision: float | None = None
    threshold: float | None = None
    slice: str | None = None
    question: str | None = None
    # "model" or "judge"; None for a metric of the labels themselves.
    _of: str | None = field(default="model", repr=False, compare=False)
    # The metric's name, meaning and sentence, where the study's label type has its own.
    _words: tuple[str, ...] = field(default=(), repr=False, compare=False)
    _counted_in: str = field(default="rows", repr=False, compare=False)
    _notes: tuple[Note, ...] = field(default=(), repr=False, compare=False)

    def _cells(self) -> dict[str, str]:
        """Its line in a table."""
        whose = {} if self.slice is None else {"slice": self.slice}
        return {**whose, "metric": title_of(replace(self, slice=None))}

    def _repr_html_(self) -> str:
        if slices := getattr(self, "slices", ()):
            return _html(slices, [str(self).partition("\n")[0], self._notes[0].text])
        return _html([self])


R = TypeVar("R", "Estimate", "Check", "Forecast")


@dataclass(frozen=True, kw_only=True)
class Estimate(Result):
    """A metric on the whole pool, with its interval. What is undefined is NaN: `notes` says why."""

    value: float
    low: float
    high: float
    std_error: float
    confidence_level: float
    n_labels: int  # of the pool's rows
    n_outside_labels: int = 0  # of other rows. They only helped to choose and to correct.
    notes: tuple[str, ...] = ()
    assumes: tuple[str, ...] = ()  # those of the notes that the interval rests on
    # For a share of rows that are known without labels, the pool rows that it comes to.
    count: float | None = field(default=None, compare=False)
    count_low: float | None = field(default=None, compare=False)
    count_high: float | None = field(default=None, compare=False)
    judges: tuple[JudgeFigure, ...] = ()
    _counted: str = field(default="", repr=False, compare=False)

    def to_dict(self, *, flat: bool = False) -> dict[str, Any]:
        """The fields, as `--json` prints them. What is undefined is None.

        With `flat`, only numbers, under names such as "f1", "f1_low" and "f1_high", as
        `mlflow.log_metrics` takes them. The names tell the class, slice and model too.
        """
        values = super().to_dict()
        if not flat:
            return values
        name = title_of(self).replace("<", "below").replace(">=", "from")
        name = re.sub(r"[^\w.-]+", "_", name).strip("_")
        ends = {name: "value", **{f"{name}_{end}": end for end in ("low", "high", "n_labels")}}
        return {key: values[end] for key, end in ends.items() if values[end] is not None}

    def __str__(self) -> str:
        return "\n".join([*alarms(self), "\n  ".join(lines_of(self))])

    def _cells(self) -> dict[str, str]:
        value, interval = figures(self.value, self.low, self.high)
        own = {"value": value, f"{100 * self.confidence_level:g}% interval": interval}
        return super()._cells() | own | {"labels": f"{self.n_labels:,}"}


@dataclass(frozen=True, kw_only=True)
class Check(Result):
    """A gate's verdict, and the bounds behind it. It is true only when the verdict is "pass"."""

    verdict: Verdict
    value: float
    low: float
    high: float
    at_least: float | None
    at_most: float | None
    confidence_level: float
    n_labels: int  # in completed rounds
    notes: tuple[str, ...] = ()
    slices: Sequence[Check] = field(default=(), compare=False)  # if it is the worst of several

    def _cells(self) -> dict[str, str]:
        value, bounds = figures(self.value, self.low, self.high)
        own = {"must be": limits_of(self), "verdict": self.verdict, "value": value}
        return super()._cells() | own | {"bounds": bounds, "labels": f"{self.n_labels:,}"}

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        value = "undefined" if math.isnan(self.value) else f"{self.value:.4f}"
        bounds = f"{100 * self.confidence_level:g}% bounds {self.low:.4f} and {self.high:.4f}"
        if not self.low < self.high:
            bounds = "exact" if self.low == self.high else "no bounds"
        name = title_of(self)
        headline = (
            f"{self.verdict}: {name} must be {limits_of(self)}, "
            f"and is {value}  ({bounds})  from {counted(self.n_labels, 'label')}"
        )
        return "\n  ".join([headline, *self.notes])


@dataclass(frozen=True, kw_only=True)
class Forecast(Result):
    """The labels that an interval needs to reach `margin` on each side of its middle."""

    margin: float
    confidence_level: float
    n_labels: int  # so far
    n_more: int | None  # None when labeling the whole frame would not be enough
    is_rough: bool
    notes: tuple[str, ...] = ()
    n_verdicts: int | None = None  # more of a judge's, in the cheapest mix; None without its price
    cost: float | None = None  # of those and the labels; None without a price
    slices: Sequence[Forecast] = field(default=(), compare=False)  # if it is the longest of several

    def _need(self) -> str:
        if not self.n_more:
            return "out of reach with this frame_size" if self.n_more is None else "reached"
        need = f"{'roughly' if self.is_rough else 'about'} {counted(self.n_more, 'more label')}"
        need += f" and {counted(self.n_verdicts, 'more verdict')}" if self.n_verdicts else ""
        return need + (f", at a cost of about {rounded(self.cost)}" if self.cost else "")

    def _cells(self) -> dict[str, str]:
        own = {"margin": f"{self.margin:g}", "needs": self._need(), "labels": f"{self.n_labels:,}"}
        return super()._cells() | own

    def __str__(self) -> str:
        goal = f"to within {self.margin:g} at {100 * self.confidence_level:g}%"
        headline = f"{title_of(replace(self, pos_label=None))} {goal}: {self._need()}"
        return "\n  ".join([f"{headline}  ({self.n_labels:,} so far)", *self.notes])


@dataclass(frozen=True)
class Receipt(Plain):
    """What became of the answers given."""

    new: int = 0
    corrected: int = 0
    unchanged: int = 0
    notes: tuple[str, ...] = ()

    def __add__(self, other: Receipt) -> Receipt:
        return Receipt(
            self.new + other.new,
            self.corrected + other.corrected,
            self.unchanged + other.unchanged,
            tuple(dict.fromkeys([*self.notes, *other.notes])),
        )

    def __str__(self) -> str:
        counts = f"{self.new:,} new, {self.corrected:,} corrected, {self.unchanged:,} unchanged."
        return "\n".join([f"Answers: {counts}", *self.notes])


@dataclass(frozen=True)
class Addition(Plain):
    """What became of the rows that were added to a study's pool."""

    n_rows: int  # 0 if the study had them already
    n_frame_rows: int  # those of them that the study keeps
    n_pool_rows: int  # in all
    notes: tuple[str, ...] = ()
    _unit: str = field(default="row", repr=False)

    def __str__(self) -> str:
        kept = f", and kept a sample of {self.n_frame_rows:,}" * (self.n_frame_rows < self.n_rows)
        added = (
            f"Added {counted(self.n_rows, self._unit)}{kept}. The pool has {self.n_pool_rows:,}."
        )
        return "\n".join([added, *self.notes])


def cells_of(result: Result) -> dict[str, str]:
    return result._cells()


# What the package reads and sets in a result. As methods, these would be public names.


def counted_in(result: Result) -> str:
    return result._counted_in


def kind_of(result: Result) -> str | None:
    return result._of


def own_words(result: Result) -> tuple[str, ...]:
    return result._words


def notes_of(result: Any) -> tuple[Note, ...]:
    """Of a `Result`, or of a `Best`."""
    return tuple(result._notes)


def count_sentence(result: Estimate) -> str:
    return result._counted


def without_count(result: Estimate) -> Estimate:
    return replace(result, count=None, count_low=None, count_high=None, _counted="")


def options_of(result: Result) -> str | None:
    if result.threshold is not None:
        return f"threshold {result.threshold:g}"
    if result.at_precision is not None:
        return f"at precision {result.at_precision:g}"
    return None if result.k is None else f"top {result.k:,}"


def limits_of(gate: Check) -> str:
    limits = (("at least", gate.at_least), ("at most", gate.at_most))
    return " and ".join(f"{words} {x:g}" for words, x in limits if x is not None)


def with_notes(result: R, notes: Iterable[Note]) -> R:
    notes = tuple(notes)
    changes: dict[str, Any] = {"notes": tuple(map(str, notes)), "_notes": notes}
    if isinstance(result, Estimate):
        changes["assumes"] = tuple(str(note) for note in notes if note.kind == "assumption")
    return replace(result, **changes)


def alarms(result: Result) -> list[str]:
    return [str(note) for note in result._notes if note.kind == "alarm"]


def lines_of(result: Estimate) -> list[str]:
    """The headline, and what is printed under it."""
    value, interval = figures_of(result)
    headline = (
        f"{title_of(result)}  {value}  ({interval})  from {counted(result.n_labels, 'label')}"
    )
    said = alarms(result)
    if (saving := saving_of(result)) and saving.number is not None:
        headline += f"; random sampling would need about {saving.number:,.0f}"
        said.append(str(saving))
    notes = (text for text in result.notes if text not in said)
    return [headline, *filter(None, [result._counted]), *notes]


def saving_of(result: Estimate) -> Note | None:
    return next((note for note in result._notes if note.kind == "saving"), None)


def number_of(result: Estimate, kind: str) -> float | None:
    return next((note.number for note in result._notes if note.kind == kind), None)


def title_of(result: Result) -> str:
    name = title(result.metric, result.pos_label, options_of(result), result.slice, result.model)
    return name if result.question is None else f"{result.question}: {name}"


def figures_of(result: Estimate) -> tuple[str, str]:
    value, interval = figures(result.value, result.low, result.high)
    level = f"{100 * result.confidence_level:g}% interval " * (result.low < result.high)
    return value, level + interval
