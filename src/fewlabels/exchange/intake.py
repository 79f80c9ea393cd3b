"""From a returned file's entries to answers that can be recorded."""

from __future__ import annotations

import re
from dataclasses import dataclass

from fewlabels.analysis.estimates import renumbering_notes
from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.exchange.cells import KEY, LABEL, OF_AN_EXPORT
from fewlabels.exchange.layout import Layout
from fewlabels.exchange.matching import Matcher, looks_like_key
from fewlabels.exchange.returned import Entry, Returned
from fewlabels.questions.base import is_blank
from fewlabels.results import counted
from fewlabels.store.events import Answer
from fewlabels.store.progress import labeler_names
from fewlabels.study.additions.intake import screened
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.answers import refuse_lost_reviews
from fewlabels.study.labeling.pairs import HEADINGS, turned
from fewlabels.study.labeling.votes import settle
from fewlabels.values.paths import split_path
from fewlabels.values.text import find_name, fold, listed


@dataclass(frozen=True)
class Intake:
    answers: list[Answer]
    ties: list[list[Answer]]
    rows: set[int]  # all that the file names, with a label or without
    review: bool
    notes: list[str]


def take_in(
    file: StudyFile, returned: Returned, labeler: str | None = None, review: bool = False
) -> Intake:
    """An answer is `labeler`'s, or its annotator's, or else that of whoever was given the row.

    Keys tell a review by themselves. In a file without them, `review` does.
    """
    _refuse_own_export(file, returned)
    matcher, label_type = Matcher(file), file.label_type.of_pool_rows
    given, rows, phases = [], set(), {}
    entries, notes = _screened(file, returned, matcher)
    for key, id_, label, place, annotator, saw_output, comment in entries:
        if is_blank(label) and not looks_like_key(key):
            continue
        row, member = matcher.locate(key, id_, place)
        rows.add(row)
        draw = matcher.draw(key, row, review)
        if key and draw:
            phases[draw.pile == "review"] = place
        if not is_blank(label):
            holder = draw.holder if draw and draw.expires_at is None else None
            value = file.code(row, label, place, member)
            given.append(
                Answer(
                    row,
                    value,
                    place,
                    labeler or annotator or holder,
                    member=member,
                    saw_output=saw_output,
                    comment=comment,
                )
            )
    if (review := review or True in phases) and False in phases:
        raise FewlabelsError(
            f"{phases[False]}: this row is from an ordinary sheet, not one for review. "
            f"{NOTHING_RECORDED}\nTell each sheet by itself, and this one without --review."
        )
    if review:
        given = [answer._replace(purpose="review") for answer in given]
    elif not phases:
        refuse_lost_reviews(file, given, labeler)
    if file.settings.roles.pair:
        given = _in_the_pools_order(file, returned, given, has_keys=bool(phases))
    if n_shown := len({answer.row for answer in given if answer.saw_output}):
        notes.append(
            f"On {counted(n_shown, 'row')} the tool showed a prediction, or copied it into the "
            "answer. Those answers are not blind, and tend to flatter the model."
        )
    if not file.settings.question and any(e.comment and is_blank(e.label) for e in entries):
        notes.append("A comment is recorded only with an answer, and some stand beside none.")
    ties: list[list[Answer]] = []
    if returned.is_annotations:
        given, ties = settle(given, label_type, bool(file.settings.overlap))
    # So that how a sheet was sorted leaves no trace in the study's history.
    given.sort(key=lambda answer: matcher.place_in_queue(answer.row))
    return Intake(given, ties, rows, review, [*notes, *_unread_columns(file, returned)])


def _screened(
    file: StudyFile, returned: Returned, matcher: Matcher
) -> tuple[list[Entry], list[str]]:
    entries, by_key = returned.entries, None
    if any(looks_like_key(entry.key) for entry in entries):
        by_key = [
            None if is_blank(e.label) else matcher.locate(e.key, e.id, e.place) for e in entries
        ]
    elif file.settings.roles.pair and all(find_name(h, returned.columns) for h in HEADINGS):
        return entries, []  # to be refused, as its sides are in doubt
    ids, labels, notes = screened(
        file,
        returned.found,
        [None if is_blank(entry.id) else entry.id for entry in entries],
        [entry.label for entry in entries],
        by_key,
        is_submitted=returned.is_annotations or bool(returned.found.find("accept")),
    )
    changes = zip(entries, ids, labels, strict=True)
    return [entry._replace(id=id_, label=label) for entry, id_, label in changes], notes


def _unread_columns(file: StudyFile, returned: Returned) -> list[str]:
    """Someone may have put a second opinion there, and believe that it is kept."""
    found, own = returned.found, {KEY, LABEL, "id", Layout.of(file).comment, *HEADINGS}
    is_sheet = any(looks_like_key(entry.key) for entry in returned.entries)
    if not is_sheet or returned.is_annotations or all(map(found.find, OF_AN_EXPORT)):
        return []
    added = [
        f'"{name}"'
        for name in found.table.column_names
        if fold(name) not in own and name.isprintable() and any(found.texts(name))
        if not any(split_path(n, file.column_names) for n in (name, re.sub("^(pool_)+", "", name)))
    ] + ["one with no heading"] * found.has_nameless_cells
    note = (
        f"Added columns are not recorded: {', '.join(added)}. Keep {found.name} if you need them."
    )
    return [note] * bool(added)


def _refuse_own_export(file: StudyFile, returned: Returned) -> None:
    """Its keys would turn labels that are in the pool's order, and give the label that stands to
    the row's first labeler.
    """
    settings = file.settings
    if all(find_name(name, returned.columns) for name in OF_AN_EXPORT) and (
        settings.roles.pair or settings.overlap or len(labeler_names(file.database)) > 1
    ):
        raise FewlabelsError(
            f"{returned.name} is a study's export, which cannot stand for a sheet where there are "
            f"pairs or several labelers. {NOTHING_RECORDED}\nTo correct some labels, tell a file "
            "with only the id and the label of those rows."
        )


def _in_the_pools_order(
    file: StudyFile, returned: Returned, given: list[Answer], has_keys: bool
) -> list[Answer]:
    """Our sheets show a pair in each row's own order. A plain file of ids and labels does not."""
    if has_keys:
        return [a._replace(value=turned(file.settings, a.row, a.value)) for a in given]
    if given and all(find_name(heading, returned.columns) for heading in HEADINGS):
        raise FewlabelsError(
            f"{returned.name} has a pair and no keys, so it is not clear which answer was shown as "
            f"a. {NOTHING_RECORDED}\nIf it is a sheet, restore its key column. If a and b are the "
            f"pool's own, remove the columns {' and '.join(HEADINGS)}."
        )
    return given


def intake_notes(file: StudyFile, intake: Intake, name: str) -> list[str]:
    """Call once the answers are recorded."""
    standing = file.replay(intake.review).standing
    notes = [*renumbering_notes(file.snapshot()), *intake.notes]
    for votes in intake.ties:
        said = listed([file.words(vote.row, vote.value, vote.member) for vote in votes])
        outcome = "keeps its earlier answer" if votes[0].row in standing else "stays unanswered"
        notes.append(
            f"{votes[0].place}: the annotations are tied ({said}), so the row {outcome}. "
            "Add or change one, and export again."
        )
    n_blank = len(intake.rows - standing.keys() - {votes[0].row for votes in intake.ties})
    question = file.settings.question
    if not (intake.answers or intake.ties or question):
        notes.append(f'{name} holds no labels. Put them under "label", and save the file.')
    elif n_blank:
        units = f"{len(intake.rows):,} {file.label_type.unit}s"
        what = f" ({question})" * bool(question)
        notes.append(f"Not answered yet{what}: {n_blank:,} of the {units} in {name}.")
    return notes
