"""From a returned file's entries to answers that can be recorded."""

from __future__ import annotations

import math
from dataclasses import dataclass

from fewlabels.exchange.matching import Matcher, looks_like_key
from fewlabels.exchange.returned import Returned
from fewlabels.exchange.votes import settle
from fewlabels.labels.base import is_blank
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.answers import Answer
from fewlabels.values.text import listed


@dataclass(frozen=True)
class Intake:
    answers: list[Answer]
    ties: list[list[Answer]]
    rows: set[int]  # all that the file names, with a label or without


def take_in(file: StudyFile, returned: Returned, labeler: str | None = None) -> Intake:
    """An answer is `labeler`'s, or its annotator's, or else that of whoever was given the row."""
    matcher, label_type = Matcher(file), file.label_type
    given, rows = [], set()
    for key, id_, label, place, annotator in returned.entries:
        if is_blank(label) and not looks_like_key(key):
            continue
        rows.add(row := matcher.row(key, id_, place))
        if not is_blank(label):
            value = label_type.code_at(label, place)
            given.append(Answer(row, value, place, labeler or annotator or matcher.holder(row)))
    ties: list[list[Answer]] = []
    if returned.is_annotations:
        given, ties = settle(given, label_type)
    # So that how a sheet was sorted leaves no trace in the study's history.
    given.sort(key=lambda answer: matcher.place_in_queue(answer.row))
    return Intake(given, ties, rows)


def intake_notes(file: StudyFile, intake: Intake, name: str) -> list[str]:
    """Call once the answers are recorded."""
    standing, notes = file.replay().standing, []
    for votes in intake.ties:
        said = listed(["can't tell" if math.isnan(v.value) else file.label(v.value) for v in votes])
        outcome = "keeps its earlier answer" if votes[0].row in standing else "stays unanswered"
        notes.append(
            f"{votes[0].place}: the annotations are tied ({said}), so the row {outcome}. "
            "Add or change one, and export again."
        )
    n_blank = len(intake.rows - standing.keys() - {votes[0].row for votes in intake.ties})
    if not intake.answers and not intake.ties:
        notes.append(f'{name} holds no labels. Put them under "label", and save the file.')
    elif n_blank:
        notes.append(f"Not answered yet: {n_blank:,} of the {len(intake.rows):,} rows in {name}.")
    return notes
