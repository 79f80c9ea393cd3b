"""Label Studio's exports. JSON and JSON-MIN are brought into the shape of its CSV."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.exchange.cells import ANNOTATION, KEY, LABEL
from fewlabels.labels.base import CANT_TELL_MARK
from fewlabels.pool.sources.files import reading
from fewlabels.pool.sources.folders import list_files
from fewlabels.pool.sources.tables import UserTable
from fewlabels.values import limits
from fewlabels.values.text import as_text, quoted

UNSURE = "cant_tell"  # the control beside a regression's number


def read_json_list(source: str | os.PathLike[str]) -> UserTable | None:
    """A row for each annotation or object, or None if the file is not one JSON list."""
    file, *others = list_files(source).files
    if others or file.format != "jsonl":
        return None
    with reading(file.name), file.stream() as stream:
        if not stream.read(1 << 16).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"["):
            return None
        content = file.read_whole()
    try:
        items = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise FewlabelsError(
            f"{file.name}: this is not whole JSON in UTF-8 ({error}). {NOTHING_RECORDED}\n"
            "Export it again."
        ) from error
    rows, places = [], []
    for number, item in enumerate(items, 1):
        try:
            is_task = isinstance(item.get("data"), dict) and KEY not in item
            new = list(_task_rows(item, f"{file.name}, item {number}")) if is_task else [item]
        except (AttributeError, KeyError, TypeError) as error:
            raise FewlabelsError(
                f"{file.name}, item {number}: this is not a task as Label Studio exports it. "
                f"{NOTHING_RECORDED}\nExport as JSON, JSON-MIN or CSV."
            ) from error
        task = f"task {item.get('id')}" if ANNOTATION in new[0] and "id" in item else None
        rows += new
        places += [f"{file.name}, {task or f'item {number}'}"] * len(new)
    names = list({name: None for row in rows for name in row})
    if len(names) * len(rows) > limits.MAX_SMALL_FILE_BYTES:
        raise FewlabelsError(f"{file.name}: its objects have too many fields. Leave some out.")
    columns = {name: pa.array([_text(row.get(name)) for row in rows]) for name in names}
    return UserTable(pa.table(columns), file.name, places.__getitem__)


def _text(value: Any) -> str:
    text = json.dumps(value) if isinstance(value, list | dict) else as_text(value)
    return text.encode(errors="replace").decode()  # JSON can spell half a character


def _task_rows(task: dict[str, Any], place: str) -> Iterator[dict[str, Any]]:
    """An empty row, so that a task without annotations is seen too, then one for each."""
    blank = {KEY: task["data"].get(KEY), ANNOTATION: None, "lead_time": None}
    yield blank
    for annotation in task.get("annotations") or ():
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            continue
        who = annotation.get("completed_by")
        row = {**blank, "annotator": who.get("email") if isinstance(who, dict) else who}
        values = {one.get("from_name"): one.get("value") for one in annotation.get("result") or ()}
        ours = {name: values[name] for name in (LABEL, UNSURE) if name in values}
        others = [
            name for name, value in values.items() if {"choices", "number"} & {*(value or ())}
        ]
        if others and not ours:
            raise FewlabelsError(
                f'{place}: the answer is under {quoted(others[0])}, not "{LABEL}". '
                f"{NOTHING_RECORDED}\nRename it in the export, and in the labeling config."
            )
        yield row | ours


def annotation_labels(found: UserTable) -> list[Any]:
    """The class or number of each row as text."""
    rows = found.table.select([n for n in (found.find(LABEL), found.find(UNSURE)) if n])
    cells = rows.rename_columns([name.lower() for name in rows.column_names]).to_pydict()
    labels, unsure = (cells.get(name, [""] * found.table.num_rows) for name in (LABEL, UNSURE))
    return [
        CANT_TELL_MARK if _unwrapped(ticked) else _unwrapped(label)
        for label, ticked in zip(labels, unsure, strict=True)
    ]


def _unwrapped(cell: Any) -> str:
    """Without the JSON round a number or a single choice. Anything else stays as it is."""
    text = as_text(cell)
    if text.startswith(("[{", "{")):
        with suppress(ValueError, RecursionError):
            value = json.loads(text)
            match value[0] if isinstance(value, list) and len(value) == 1 else value:
                case {"number": only} | {"choices": [only]}:
                    return _text(only)
                case {"choices": []}:
                    return ""
    return text
