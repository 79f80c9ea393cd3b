"""Checking answers and recording them: all of them or none."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fewlabels.analysis.targets import targets
from fewlabels.errors import FewlabelsError
from fewlabels.records import Label
from fewlabels.store import draws, events
from fewlabels.store.settings import write_settings
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.queue import shows_outputs
from fewlabels.values.arguments import as_list
from fewlabels.values.limits import MAX_CLASSES
from fewlabels.values.text import as_text, listed, match_class, parse_label, parse_number, quoted

CANT_TELL = "?"
LARGEST_VALUE = 1e30  # past this, the variance of a squared error is out of a float's range
NOTHING_RECORDED = "Nothing was recorded."


class Answer(NamedTuple):
    row: int
    value: float | None  # the coded label, or None for "can't tell"
    place: str  # where the user gave it, for messages
    labeler: str | None = None


@dataclass(frozen=True)
class Receipt:
    """What became of the answers given."""

    new: int = 0
    corrected: int = 0
    unchanged: int = 0
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        counts = f"{self.new:,} new, {self.corrected:,} corrected, {self.unchanged:,} unchanged."
        return "\n".join([f"Answers: {counts}", *self.notes])


def paired(ids: Any, labels: Any) -> list[tuple[Any, Any]]:
    if isinstance(labels, Mapping | set) or isinstance(ids, set):
        raise FewlabelsError(
            "Give ids and labels as two lists in the same order, not as a set or a mapping. "
            f"{NOTHING_RECORDED}"
        )
    ids = list(ids) if isinstance(ids, Iterator) else ids
    ids, labels = as_list(ids), _aligned(ids, labels)
    if len(ids) != len(labels):
        raise FewlabelsError(
            f"There are {len(ids):,} ids and {len(labels):,} labels. Give one label for each id. "
            f"{NOTHING_RECORDED}"
        )
    return list(zip(ids, labels, strict=True))


def _aligned(ids: Any, labels: Any) -> list[Any]:
    """A pandas Series that is indexed by these very ids goes by its index, not by position."""
    values = as_list(labels)
    index: Any = getattr(labels, "index", None)
    if not hasattr(index, "equals") or type(index).__name__ == "RangeIndex":
        return values
    if index.equals(getattr(ids, "index", None)):  # two columns of one table
        return values
    by_id, wanted = (
        dict(zip(map(as_text, index), values, strict=True)),
        [*map(as_text, as_list(ids))],
    )
    same = len(by_id) == len(values) and by_id.keys() == set(wanted)
    return [by_id[id_] for id_ in wanted] if same else values


def is_blank(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    return label is None or (isinstance(label, float | np.floating) and math.isnan(label))


def code_label(label: Any, classes: Sequence[Label], place: str) -> float | None:
    """The label's code, or None for "can't tell"."""
    if is_blank(label):
        raise FewlabelsError(
            f"{place}: the label is missing. {NOTHING_RECORDED}\n"
            f'Leave the row out, or answer "{CANT_TELL}" for "can\'t tell".'
        )
    if classes and (code := match_class(label, classes)) is not None:
        return float(code)
    if isinstance(label, str) and label.strip() == CANT_TELL:
        return None
    if classes:
        raise FewlabelsError(
            f"{place}: label {quoted(label)} is not a class of this study ({listed(classes)}). "
            f"{NOTHING_RECORDED}\nCorrect it, or add a class with --new-class (new_classes=)."
        )
    number = parse_number(label)
    if number is None or not abs(number) < LARGEST_VALUE:
        raise FewlabelsError(
            f"{place}: label {quoted(label)} is not a number below {LARGEST_VALUE:g} in size, "
            f"which this regression needs. {NOTHING_RECORDED}"
        )
    return number


def row_of_id(file: StudyFile, id_: Any, place: str) -> int:
    row = file.find_row(id_)
    if row is None:
        raise FewlabelsError(
            f"{place}: id {quoted(id_)} is not among this study's rows. {NOTHING_RECORDED}\n"
            "Give the ids as `ask` gave them."
        )
    return row


def add_classes(file: StudyFile, names: Any) -> None:
    """Call inside the transaction that records the answers."""
    settings = file.settings
    for name in [] if names is None else as_list(names):
        if not settings.classes:
            raise FewlabelsError(f"A regression has no classes to add to. {NOTHING_RECORDED}")
        if is_blank(name) or as_text(name) == CANT_TELL:
            raise FewlabelsError(f'"{name}" cannot be the name of a class. {NOTHING_RECORDED}')
        typed = as_text(name) if isinstance(settings.classes[0], str) else parse_label(name)
        if typed not in settings.classes and as_text(typed) not in map(as_text, settings.classes):
            if len(settings.classes) >= MAX_CLASSES:
                raise FewlabelsError(
                    f"A study has at most {MAX_CLASSES:,} classes. {NOTHING_RECORDED}"
                )
            settings = replace(settings, classes=(*settings.classes, typed))
            write_settings(file.database, settings)
            targets(file)  # refuses a class that would leave the study's metric undefined


def tell(
    file: StudyFile, pairs: Sequence[tuple[Any, Any]], labeler: str | None, new_classes: Any
) -> Receipt:
    file.rows_by_id()  # slow the first time, so not while the file is locked
    with file.database.writing():
        add_classes(file, new_classes)
        classes, answers = file.settings.classes, []
        for index, (id_, label) in enumerate(pairs):
            place = f"Item {index}"
            row = row_of_id(file, id_, place)
            value = None if label is ... else code_label(label, classes, place)
            answers.append(Answer(row, value, place, labeler))
        return record(file, answers)


def record(
    file: StudyFile,
    answers: Sequence[Answer],
    *,
    seed: bool = False,
    keep_corrections: bool = False,
) -> Receipt:
    """Append the answers that change something.

    With `keep_corrections`, an answer that was given and later replaced is taken for an old
    file's, and is left out.
    """
    database, new, unchanged = file.database, 0, 0
    corrections: list[str] = []
    stale: list[str] = []
    with database.writing():
        owner_shows_outputs = shows_outputs(file)
        for row, value, place, labeler in distinct(file, answers):
            past, draw = events.events_of(database, row), draws.shown_draw(database, row)
            standing = past[-1] if past and past[-1].kind != "undo" else None
            if not (seed or draw or standing):
                raise FewlabelsError(
                    f"{place}: id {_id(file, row)} was never asked for. {NOTHING_RECORDED}\n"
                    "Labels for rows that you chose yourself go in with add-labels (add_labels)."
                )
            blind = bool(draw and draw.blind and not owner_shows_outputs)
            if standing and standing.value == value:
                unchanged += 1
                if draw and not seed and standing.kind == "seed":  # now answered as drawn
                    events.append_event(database, row, "answer", value, labeler, blind)
                continue
            if keep_corrections and any(e.value == value and e.kind != "undo" for e in past):
                stale.append(f"{place}: {_said(file, value)} for id {_id(file, row)} was")
                continue
            kind: events.Kind = "seed" if seed else "answer"
            if standing:
                kind = "correction"
                change = f"from {_said(file, standing.value)} to {_said(file, value)}"
                corrections.append(f"{place}: id {_id(file, row)} corrected {change}.")
            else:
                new += 1
            events.append_event(database, row, kind, value, labeler, blind and not seed)
            if draw and draw.expires_at is not None:
                draws.update_draw(database, draw._replace(expires_at=None))
    kept = [
        f"{start} replaced earlier, and stays so. To bring it back, use --overwrite."
        for start in stale
    ]
    return Receipt(new, len(corrections), unchanged + len(stale), (*corrections, *kept))


def undo(file: StudyFile, row: int, labeler: str | None) -> None:
    """Withdraw a row's answer. The row is next in the queue unless someone is given it to hold."""
    database = file.database
    with database.writing():
        if events.has_answer(database, row):
            events.append_event(database, row, "undo", None, labeler, True)
            if draw := draws.shown_draw(database, row):
                draws.update_draw(database, draw._replace(expires_at=0.0))


def distinct(file: StudyFile, answers: Sequence[Answer]) -> list[Answer]:
    first: dict[int, Answer] = {}
    for answer in answers:
        earlier = first.setdefault(answer.row, answer)
        if earlier.value != answer.value:
            raise FewlabelsError(
                f"{answer.place}: id {_id(file, answer.row)} is labeled "
                f"{_said(file, answer.value)} here and {_said(file, earlier.value)} at "
                f"{earlier.place}. {NOTHING_RECORDED}\nKeep one of the two."
            )
    return list(first.values())


def _id(file: StudyFile, row: int) -> str:
    return f'"{file.column(file.settings.roles.id)[row].as_py()}"'


def _said(file: StudyFile, value: float | None) -> str:
    return '"can\'t tell"' if value is None else f'"{file.label(value)}"'
