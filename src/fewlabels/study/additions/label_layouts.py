"""Labels as annotation tools write them, brought to one row for each answer, with a "label".

Some mean a class only once the study's classes are known, which `settled` is for.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import pyarrow as pa

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.pool.sources.tables import UserTable
from fewlabels.questions.base import CANT_TELL_MARK, LabelType
from fewlabels.questions.lists.items import as_python
from fewlabels.records import Label
from fewlabels.values.columns import Column
from fewlabels.values.paths import column_at
from fewlabels.values.text import as_text, fold, match_class, quoted

LABEL = "label"
# Columns that this module adds. No file's column has such a name.
ANNOTATOR, SAW_OUTPUT = "\0annotator", "\0saw output"
# Where a tool has its labels, and then any column that tells the tool.
_PLACES = (
    [LABEL],
    ["Answer.label", "WorkerId"],  # Mechanical Turk
    ["label.responses"],  # Argilla, as a table
    ["responses.label"],  # and as JSON
    ["entities", "relations"],  # doccano
)
_PRODIGY = (["accept", "answer"], [LABEL, "answer"], ["spans", "answer"])
TOOLS_COLUMNS = (*_PLACES[1:], *_PRODIGY)
_RECORDS = ("", "meta.", "metadata.", "fields.", "Input.")  # where tools keep what they were given
_WITHDRAWN = ("discarded", "draft", "rejected")

_ANSWERS = {"accept", "reject", "ignore"}
_PRODIGY_ONLY = ("accept", "_input_hash", "_task_hash", "_view_id")
_REJECTED = "\0rejected"  # no file's column has such a name


@dataclass(frozen=True)
class _Rejected:
    label: Any


@dataclass(frozen=True)
class _Numbered:
    name: Any  # or a list of them
    number: Any


def given_column(found: UserTable, name: str) -> Column | None:
    """What a tool was given under this name, wherever it keeps that."""
    columns = (column_at(found.table, record + name) for record in _RECORDS)
    return next((column for column in columns if column is not None), None)


def with_plain_labels(
    found: UserTable, label_type: LabelType, id_names: Sequence[str], shows_answer: bool = False
) -> UserTable:
    """With a "label" column, and one for an id that is within a record.

    `shows_answer` says that a column "answer" may be the pool's own.
    """
    for name in id_names:
        if found.find(name):
            break
        if (column := given_column(found, name)) is not None:
            found = _with_column(found, name, column)
            break
    place = next((names[0] for names in _PLACES if all(map(found.find, names))), LABEL)
    if place != LABEL:
        found = _with_column(found, LABEL, found.table[found.find(place)])
    found = _one_row_an_answer(found, place)
    answers = found.texts("answer")
    if not (set(answers) - {""} and set(answers) - {""} <= _ANSWERS):
        return found
    is_own = shows_answer or set(found.texts(LABEL)) - {""} <= _ANSWERS
    if found.find("spans") and not (found.find(LABEL) or found.find("accept")):
        # Its other interfaces ask about one span at a time.
        if set(found.texts("_view_id")) <= {"", "ner_manual", "spans_manual", "blocks"}:
            spans = pa.array([cell or "[]" for cell in found.texts("spans")], pa.string())
            found = _with_column(found, "accept", spans)
    elif is_own and not any(map(found.find, _PRODIGY_ONLY)):
        return found
    if not found.find("accept"):
        label_type.require("suggestions", place=found.name)
    ids = next((found.texts(name) for name in id_names if found.find(name)), None)
    return _from_prodigy(found, answers, ids)


def _one_row_an_answer(found: UserTable, place: str) -> UserTable:
    """Where several people may answer for one row: each answer that stands, and whose it is."""
    cells: Sequence[Any] = found.texts(LABEL)
    if found.find("WorkerId"):
        columns = zip(cells, found.texts("WorkerId"), found.texts("AssignmentStatus"), strict=True)
        answers = [[answer] for answer in columns]
    elif place == "label.responses":
        lists = (found.texts(place + part) for part in ("", ".users", ".status"))
        answers = [list(zip_longest(*map(_listed, row))) for row in zip(*lists, strict=True)]
    else:
        cells = list(map(_listed, cells))
        items = [item for cell in cells for item in cell]
        if not (items and all(isinstance(one, dict) and "user_id" in one for one in items)):
            return found
        answers = [[(r.get("value"), r["user_id"], r.get("status")) for r in c] for c in cells]
    rows = [
        (row, as_text(label), as_text(who))
        for row, given in enumerate(answers)
        for label, who, _ in [a for a in given if fold(as_text(a[2])) not in _WITHDRAWN]
        or [("", "", "")]
    ]
    found = found.rows([row for row, _, _ in rows])
    for name, part in ((LABEL, 1), (ANNOTATOR, 2)):
        found = _with_column(found, name, pa.array([row[part] for row in rows], pa.string()))
    for name in ("label.suggestion", "suggestions.label", "label-suggestion"):
        if (column := column_at(found.table, name)) is not None:
            found = _with_column(found, SAW_OUTPUT, column)
    return found


def _listed(cell: str) -> list[Any]:
    value = as_python(cell)
    if isinstance(value, dict) and all(isinstance(one, list) for one in value.values()):
        # Hugging Face saves a list of records as a record of lists.
        return [dict(zip(value, row, strict=True)) for row in zip_longest(*value.values())]
    return value if isinstance(value, list) else []


def _from_prodigy(found: UserTable, answers: list[str], ids: list[str] | None) -> UserTable:
    """Its "label" is a suggestion, and "answer" says what became of it."""
    labels, rejected = [], []
    for answer, label, chosen in zip(
        answers, found.texts(LABEL), found.texts("accept"), strict=True
    ):
        rejected.append(answer == "reject" and bool(label) and not chosen)
        if answer == "accept" or rejected[-1]:
            labels.append(chosen or label)
        else:
            labels.append(answer and CANT_TELL_MARK)
    found = _with_column(found, LABEL, pa.array(labels, pa.string()))
    found = _with_column(found, _REJECTED, pa.array(rejected, pa.bool_()))
    if ids is None:
        return found
    # A row may be asked about once for each class. Then a yes says more than a no or a pass.
    worth = [2 * (a == "accept") + no for a, no in zip(answers, rejected, strict=True)]
    best = dict(sorted(zip(ids, worth, strict=True)))
    return found.rows([i for i, id_ in enumerate(ids) if not id_ or worth[i] == best[id_]])


def unsettled(found: UserTable, labels: list[Any]) -> list[Any]:
    """The labels of `found`, with those marked whose meaning hangs on the classes."""
    if _REJECTED in found.table.column_names:
        pairs = zip(labels, found.table[_REJECTED].to_pylist(), strict=True)
        return [_Rejected(label) if is_rejected else label for label, is_rejected in pairs]
    numbers = {name: i for i, name in enumerate(found.class_names.get(found.find(LABEL) or "", ()))}

    def number(label: Any) -> Any:
        return list(map(number, label)) if isinstance(label, list) else numbers.get(label, label)

    return [x if x is None or not numbers else _Numbered(x, number(x)) for x in labels]


def settled(labels: Sequence[Any], label_type: LabelType, places: Sequence[str]) -> list[Any]:
    classes = label_type.classes

    def is_known(name: Any) -> bool:
        if isinstance(name, list):
            return any(map(is_known, name))
        return match_class(label_type.meant(name), classes) is not None

    go_by_name = any(isinstance(label, str) for label in classes) or any(
        is_known(label.name) for label in labels if isinstance(label, _Numbered)
    )
    result = []
    for label, place in zip(labels, places, strict=True):
        if isinstance(label, _Numbered):
            label = label.name if go_by_name else label.number
        elif isinstance(label, _Rejected):
            label = _other_class(label.label, classes, place)
        result.append(label)
    return result


def _other_class(rejected: Any, classes: Sequence[Label], place: str) -> Label:
    code = match_class(rejected, classes)
    if code is None or len(classes) != 2:
        raise FewlabelsError(
            f"{place}: {quoted(rejected)} was rejected in Prodigy, which says what the row is not. "
            "That gives its label only if it is one of a study's two classes, and leaving the row "
            f"out would flatter the model. {NOTHING_RECORDED}\nChoose such rows' classes in a "
            "recipe with options, such as textcat.manual."
        )
    return classes[1 - code]


def _with_column(found: UserTable, name: str, column: Any) -> UserTable:
    table = found.table.drop_columns([old] if (old := found.find(name)) else [])
    return replace(found, table=table.append_column(name, column))
