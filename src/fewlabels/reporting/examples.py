"""Labeled rows that the model got wrong."""

from __future__ import annotations

import math
from typing import Any

from fewlabels.analysis.failures.rows import known_errors
from fewlabels.errors import FewlabelsError
from fewlabels.records import Code, Outputs
from fewlabels.snapshot.quantity import Quantity, model_index
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.display import as_words, column_values
from fewlabels.values.images import image_uri
from fewlabels.values.text import as_text

MOST_FIELDS = 12
LONGEST_TEXT = 400
LARGEST_IMAGE = 500_000  # as a data URI


def error_examples(snapshot: Snapshot, quantity: Quantity, most: int) -> dict[str, Any]:
    try:
        rows, labels, order = known_errors(snapshot, quantity)
    except FewlabelsError:  # as in a study with no model
        return {"rows": []}
    outputs = snapshot.outputs(model_index(snapshot, quantity.model))
    chosen = zip(rows[:most].tolist(), labels[:most].tolist(), strict=True)
    shown = [_example(snapshot, outputs, *one) for one in chosen]
    return {"rows": shown, "n_errors": len(rows), "order": order}


def _example(snapshot: Snapshot, outputs: Outputs, row: int, label: Code) -> dict[str, Any]:
    roles, fields, images = snapshot.settings.roles, [], []
    for name in roles.show[:MOST_FIELDS]:
        (value,) = column_values(snapshot.column(name).slice(row, 1))
        if (image := image_uri(value)) and len(image) <= LARGEST_IMAGE:
            images.append(image)
        elif text := _short(value):
            fields.append((name, text))
    return {
        "id": as_text(snapshot.column(roles.id)[row]),
        "label": _short(_said(snapshot, row, label)),
        "prediction": _short(_said(snapshot, row, outputs.prediction[row])),
        "fields": fields,
        "images": images,
        "n_more_fields": len(roles.show[MOST_FIELDS:]),
        "differences": snapshot.label_type.differences(label, outputs.prediction[row]),
        "comment": snapshot.comment(row),
    }


def comments(snapshot: Snapshot, most: int) -> list[tuple[str, str, str]]:
    """The id, the answer and the comment of the rows that were last commented on."""
    standing, ids = snapshot.replay.standing, snapshot.column(snapshot.settings.roles.id)
    rows = [row for row in reversed(standing) if snapshot.comment(row)][:most]
    return [
        (
            as_text(ids[row]),
            _short(snapshot.words(row, standing[row].value)),
            _short(snapshot.comment(row)),
        )
        for row in rows
    ]


def _said(snapshot: Snapshot, row: int, code: Code) -> object:
    """A number stays one, to be rounded."""
    return label if isinstance(label := snapshot.label(code), float) else snapshot.words(row, code)


def _short(value: object) -> str:
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:.5g}"
    text = as_words(value).strip()
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
