"""Checking answers and recording them: all of them or none."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.labels.base import same_code
from fewlabels.records import CANT_TELL
from fewlabels.results import Receipt
from fewlabels.snapshot.targets import targets
from fewlabels.store import draws, events
from fewlabels.store.settings import write_settings
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.queue import shows_outputs
from fewlabels.values.arguments import as_list
from fewlabels.values.text import as_text, quoted


class Answer(NamedTuple):
    row: int
    value: float  # the label's code
    place: str  # where the user gave it, for messages
    labeler: str | None = None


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
    label_type = settings.label_type
    for name in [] if names is None else as_list(names):
        label_type = label_type.with_class(name)
    if label_type != settings.label_type:
        write_settings(file.database, replace(settings, label_type=label_type))
        targets(file.snapshot())  # refuses a class that would leave the study's metric undefined


def tell(
    file: StudyFile, pairs: Sequence[tuple[Any, Any]], labeler: str | None, new_classes: Any
) -> Receipt:
    file.rows_by_id()  # slow the first time, so not while the file is locked
    with file.database.writing():
        add_classes(file, new_classes)
        label_type, answers = file.label_type, []
        for index, (id_, label) in enumerate(pairs):
            place = f"Item {index}"
            row = row_of_id(file, id_, place)
            answers.append(Answer(row, label_type.code_at(label, place), place, labeler))
        return record(file, answers)


def cant_tell(file: StudyFile, ids: Sequence[Any], labeler: str | None) -> Receipt:
    places = {f"Item {index}": id_ for index, id_ in enumerate(ids)}
    return record(
        file,
        [Answer(row_of_id(file, id_, at), CANT_TELL, at, labeler) for at, id_ in places.items()],
    )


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
            if standing and same_code(standing.value, value):
                unchanged += 1
                if draw and not seed and standing.kind == "seed":  # now answered as drawn
                    events.append_event(database, row, "answer", value, labeler, blind)
                continue
            if keep_corrections and any(
                same_code(e.value, value) and e.kind != "undo" for e in past
            ):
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
            events.append_event(database, row, "undo", CANT_TELL, labeler, True)
            if draw := draws.shown_draw(database, row):
                draws.update_draw(database, draw._replace(expires_at=0.0))


def distinct(file: StudyFile, answers: Sequence[Answer]) -> list[Answer]:
    first: dict[int, Answer] = {}
    for answer in answers:
        earlier = first.setdefault(answer.row, answer)
        if not same_code(earlier.value, answer.value):
            raise FewlabelsError(
                f"{answer.place}: id {_id(file, answer.row)} is labeled "
                f"{_said(file, answer.value)} here and {_said(file, earlier.value)} at "
                f"{earlier.place}. {NOTHING_RECORDED}\nKeep one of the two."
            )
    return list(first.values())


def _id(file: StudyFile, row: int) -> str:
    return f'"{file.column(file.settings.roles.id)[row].as_py()}"'


def _said(file: StudyFile, value: float) -> str:
    return '"can\'t tell"' if math.isnan(value) else f'"{file.label(value)}"'
