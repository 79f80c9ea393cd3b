"""From a returned file's entries to answers that can be recorded."""

from __future__ import annotations

from dataclasses import dataclass

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.exchange.cells import OF_AN_EXPORT
from fewlabels.exchange.matching import Matcher, looks_like_key
from fewlabels.exchange.returned import Returned
from fewlabels.exchange.votes import settle
from fewlabels.labels.base import is_blank
from fewlabels.store.progress import labeler_names
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.answers import refuse_lost_reviews
from fewlabels.study.labeling.pairs import HEADINGS, turned
from fewlabels.study.labeling.recording import Answer
from fewlabels.values.text import find_name, listed


@dataclass(frozen=True)
class Intake:
    answers: list[Answer]
    ties: list[list[Answer]]
    rows: set[int]  # all that the file names, with a label or without
    review: bool


def take_in(
    file: StudyFile, returned: Returned, labeler: str | None = None, review: bool = False
) -> Intake:
    """An answer is `labeler`'s, or its annotator's, or else that of whoever was given the row.

    Keys tell a review by themselves. In a file without them, `review` does.
    """
    _refuse_own_export(file, returned)
    matcher, label_type = Matcher(file), file.label_type.of_pool_rows
    given, rows, phases = [], set(), {}
    for key, id_, label, place, annotator in returned.entries:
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
            given.append(Answer(row, value, place, labeler or annotator or holder, member=member))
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
    ties: list[list[Answer]] = []
    if returned.is_annotations:
        given, ties = settle(given, label_type, bool(file.settings.overlap))
    # So that how a sheet was sorted leaves no trace in the study's history.
    given.sort(key=lambda answer: matcher.place_in_queue(answer.row))
    return Intake(given, ties, rows, review)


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
    standing, notes = file.replay(intake.review).standing, []
    for votes in intake.ties:
        said = listed([file.words(vote.row, vote.value, vote.member) for vote in votes])
        outcome = "keeps its earlier answer" if votes[0].row in standing else "stays unanswered"
        notes.append(
            f"{votes[0].place}: the annotations are tied ({said}), so the row {outcome}. "
            "Add or change one, and export again."
        )
    n_blank = len(intake.rows - standing.keys() - {votes[0].row for votes in intake.ties})
    if not intake.answers and not intake.ties:
        notes.append(f'{name} holds no labels. Put them under "label", and save the file.')
    elif n_blank:
        units = f"{len(intake.rows):,} {file.label_type.unit}s"
        notes.append(f"Not answered yet: {n_blank:,} of the {units} in {name}.")
    return notes
