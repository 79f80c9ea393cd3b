"""Labeled rows that the model got wrong."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fewlabels.records import Outputs
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.display import as_words, column_values
from fewlabels.values.images import image_uri
from fewlabels.values.text import as_text

MOST_FIELDS = 12
LONGEST_TEXT = 400
LARGEST_IMAGE = 500_000  # as a data URI


@dataclass(frozen=True)
class Example:
    id: str
    label: str
    prediction: str
    fields: list[tuple[str, str]]
    images: list[str]
    n_more_fields: int


@dataclass(frozen=True)
class Examples:
    rows: list[Example]
    n_errors: int
    order: str


def error_examples(snapshot: Snapshot, outputs: Outputs, most: int) -> Examples:
    known = snapshot.evidence.known
    rows, labels = np.asarray(known.rows), known.labels[0]
    has_verdict = True if outputs.has_verdict is None else outputs.has_verdict[rows]
    wrong = np.flatnonzero((labels != outputs.prediction[rows]) & has_verdict)
    badness, order = snapshot.label_type.rank_errors(labels, rows, outputs)
    chosen = wrong[np.argsort(-badness[wrong], kind="stable")[:most]]
    examples = [_example(snapshot, outputs, int(rows[i]), float(labels[i])) for i in chosen]
    return Examples(examples, len(wrong), order)


def _example(snapshot: Snapshot, outputs: Outputs, row: int, label: float) -> Example:
    roles, fields, images = snapshot.settings.roles, [], []
    for name in roles.show[:MOST_FIELDS]:
        (value,) = column_values(snapshot.column(name).slice(row, 1))
        if (image := image_uri(value)) and len(image) <= LARGEST_IMAGE:
            images.append(image)
        elif text := _short(value):
            fields.append((name, text))
    id_ = as_text(snapshot.column(roles.id)[row])
    names = (_short(_said(snapshot, row, float(code))) for code in (label, outputs.prediction[row]))
    return Example(id_, next(names), next(names), fields, images, len(roles.show[MOST_FIELDS:]))


def _said(snapshot: Snapshot, row: int, code: float) -> object:
    return snapshot.words(row, code) if snapshot.label_type.is_list else snapshot.label(code)


def _short(value: object) -> str:
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:.5g}"
    text = as_words(value).strip()
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
