"""Label Studio's exports. JSON and JSON-MIN are brought into the shape of its CSV."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.exchange.cells import ANNOTATION, KEY, LABEL
from fewlabels.exchange.layout import COMMENT
from fewlabels.pool.sources.tables import UserTable
from fewlabels.questions.base import CANT_TELL_MARK, LabelType
from fewlabels.study.additions.label_layouts import SAW_OUTPUT
from fewlabels.values.nested import parse_nested
from fewlabels.values.text import as_text, parse_label, quoted

UNSURE = "cant_tell"  # the control beside a regression's number
FIELDS, ANCHOR = "fields", "row"
# What the config names, and what an export adds to a task's data.
RESERVED = (
    *(KEY, UNSURE, FIELDS, ANCHOR, ANNOTATION),
    *("id", "annotator", "created_at", "updated_at", "lead_time", "agreement", "history"),
    *("ground_truth", "accept"),
)
_OF_A_TASK = ("data", "annotations", "drafts", "predictions")
_GROUND_TRUTH, _TIMES = "ground_truth", ("updated_at", "created_at")


def control_names(answers: Iterable[str]) -> list[str]:
    """For each of a sheet's columns of answers. Label Studio's names are ASCII, with no spaces."""
    return [
        name
        if re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name) and name not in RESERVED
        else f"{LABEL}_{n}"
        for n, name in enumerate(answers, 1)
    ]


def unsure_name(control: str) -> str:
    return UNSURE if control == LABEL else f"{control}_{UNSURE}"


def is_one_choice(label_type: LabelType) -> bool:
    """Then "can't tell" is among the choices. Any other control has one for that beside it."""
    return label_type.label_studio.get("choice") == "single"


def one_row_an_annotation(found: UserTable, controls: Sequence[str]) -> UserTable:
    """Where the rows are Label Studio's tasks, each with its annotations within."""
    if (
        found.find(ANNOTATION)
        and found.find("id")
        and not found.name.lower().endswith(("csv", "tsv"))
    ):
        ids = found.texts("id")
        return replace(found, place=lambda row: f"{found.name}, task {ids[row]}")
    if any(map(found.find, (KEY, LABEL, *controls))) or not found.find("data"):
        return found
    rows: list[dict[str, Any]] = []
    places: list[str] = []
    people: dict[str, str] = {}
    cells = {name: map(parse_nested, found.texts(name)) for name in _OF_A_TASK}
    for number, (id_, *values) in enumerate(
        zip(found.texts("id"), *cells.values(), strict=True), 1
    ):
        task, place = dict(zip(cells, values, strict=True)), f"{found.name}, item {number}"
        try:
            rows += _task_rows(task, place, controls)
            people |= _people(task)
        except (AttributeError, KeyError, TypeError) as error:
            raise FewlabelsError(
                f"{place}: this is not a task as Label Studio exports it. "
                f"{NOTHING_RECORDED}\nExport as JSON, JSON-MIN or CSV."
            ) from error
        places += [f"{found.name}, task {id_}" if id_ else place] * (len(rows) - len(places))
    for row in rows if people else ():
        row["annotator"] = people.get(who := as_text(row.get("annotator")), who)
    names = {name: None for row in rows for name in row}
    columns = {name: pa.array([_text(row.get(name)) for row in rows]) for name in names}
    return UserTable(pa.table(columns), found.name, places.__getitem__)


def _text(value: Any) -> str:
    text = json.dumps(value) if isinstance(value, list | dict) else as_text(value)
    return text.encode(errors="replace").decode()  # JSON can spell half a character


def _task_rows(
    task: dict[str, Any], place: str, controls: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """An empty row, so that a task without annotations is seen too, then one for each."""
    blank = {KEY: task["data"].get(KEY), ANNOTATION: None, "lead_time": None}
    yield blank
    names = [*controls, *map(unsure_name, controls), COMMENT, f"labeler_{COMMENT}"]
    for annotation in task.get("annotations") or ():
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            continue
        who = annotation.get("completed_by") or annotation.get("created_username")
        row = {**blank, "annotator": who.get("id") or _name(who) if isinstance(who, dict) else who}
        row[ANNOTATION] = annotation.get("id") or "submitted"
        row |= {name: annotation.get(name) for name in (_GROUND_TRUTH, *_TIMES)}
        origins = [as_text(one.get("origin")) for one in annotation.get("result") or ()]
        row[SAW_OUTPUT] = bool(
            task.get("predictions") or annotation.get("parent_prediction")
        ) or any(origin.startswith("prediction") for origin in origins)
        values = {one.get("from_name"): one.get("value") for one in annotation.get("result") or ()}
        ours = {name: values[name] for name in names if name in values}
        for name in controls:
            if (
                isinstance(ours.get(name), dict) and "labels" in ours[name]
            ):  # a result for each span
                ours[name] = [
                    one["value"] for one in annotation["result"] if one.get("from_name") == name
                ]
        others = [
            name
            for name, value in values.items()
            if {"choices", "number", "text", "labels"} & {*(value or ())}
        ]
        if others and not ours:
            raise FewlabelsError(
                f'{place}: the answer is under {quoted(others[0])}, not "{controls[0]}". '
                f"{NOTHING_RECORDED}\nRename it in the export, and in the labeling config."
            )
        yield row | ours


def _people(task: dict[str, Any]) -> dict[str, str]:
    """Names by their numbers. An export gives them only here and there, as "Ann a@b.org, 7"."""
    people = {}
    for one in (*(task.get("annotations") or ()), *(task.get("drafts") or ())):
        if isinstance(one, dict):
            who, written = one.get("completed_by"), as_text(one.get("created_username"))
            if isinstance(who, dict) and _name(who):
                people[as_text(who.get("id"))] = _name(who)
            elif named := re.fullmatch(r"(?:.*\s(?=\S+@))?(.+?)(?:, ([0-9]+))?", written):
                people[named[2] or as_text(who) or written] = named[1]
    return people


def _name(person: dict[str, Any]) -> str:
    full = " ".join(as_text(person.get(part)) for part in ("first_name", "last_name"))
    return as_text(person.get("email") or person.get("username") or full)


def with_empty(found: UserTable, empty: str) -> UserTable:
    """Where labels are lists, an annotation that was submitted with nothing in it is one."""
    if not empty:
        return found
    cells = zip(found.texts(ANNOTATION), annotation_labels(found), found.texts(LABEL), strict=True)
    labels = [empty if number and not label else cell for number, label, cell in cells]
    table = found.table.drop_columns([name] if (name := found.find(LABEL)) else [])
    return replace(found, table=table.append_column(LABEL, pa.array(labels, pa.string())))


def standing_annotations(found: UserTable) -> UserTable:
    """Each person's latest answer for a task, or only those marked as ground truth."""
    keys, people, marks, *times = map(found.texts, (KEY, "annotator", _GROUND_TRUTH, *_TIMES))
    answered = [row for row, label in enumerate(annotation_labels(found)) if label]
    is_truth = [parse_label(mark) == 1 for mark in marks]
    have_truth = {keys[row] for row in answered if is_truth[row]}
    latest = {
        (keys[row], people[row] or row): row
        for row in sorted(answered, key=lambda row: times[0][row] or times[1][row])
        if is_truth[row] or keys[row] not in have_truth
    }
    dropped = set(answered) - set(latest.values())
    return found.rows([row for row in range(len(keys)) if row not in dropped])


def annotation_labels(found: UserTable) -> list[Any]:
    """The class or number of each row as text."""
    labels, unsure = found.texts(LABEL), found.texts(UNSURE)
    return [
        CANT_TELL_MARK if _unwrapped(ticked) else _unwrapped(label)
        for label, ticked in zip(labels, unsure, strict=True)
    ]


def annotation_texts(found: UserTable, name: str) -> list[str]:
    return list(map(_unwrapped, found.texts(name)))


def _unwrapped(cell: Any) -> str:
    """Without the JSON round a number, or a single choice or text. Anything else stays."""
    text = as_text(cell)
    if text.startswith(("[{", "{")):
        with suppress(ValueError, RecursionError):
            value = json.loads(text)
            match value[0] if isinstance(value, list) and len(value) == 1 else value:
                case {"number": only} | {"choices": [only]} | {"text": [only]}:
                    return _text(only)
                case {"choices": []} | {"text": []}:
                    return ""
    return text
