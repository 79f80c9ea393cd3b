"""Whether a file may be written over. It may not if that could lose a label or a remark."""

from __future__ import annotations

from pathlib import Path

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.exchange.cells import KEY, LABEL
from fewlabels.exchange.intake import Intake, take_in
from fewlabels.exchange.layout import Layout
from fewlabels.exchange.outgoing import sheet_of
from fewlabels.exchange.returned import Returned, read_returned
from fewlabels.pool.sources.tables import read_table
from fewlabels.store import events
from fewlabels.store.standing import person
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.groups import count_untold
from fewlabels.values.paths import split_path
from fewlabels.values.text import as_text, find_name, fold


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def require_spent(file: StudyFile, path: Path) -> None:
    """Passes a sheet of this study in which every label has been recorded."""
    if _has_content(path) and (reason := _reason_to_keep(file, path)):
        raise FewlabelsError(f"{path} {reason}, or write to another name. The file is unchanged.")


def _reason_to_keep(file: StudyFile, path: Path) -> str | None:
    # The marks that Excel and LibreOffice leave beside a file that they have open.
    if any(path.with_name(n).exists() for n in (f"~${path.name}", f".~lock.{path.name}#")):
        return "is open in a spreadsheet, which may hold unsaved labels. Save, close and tell it"
    try:
        parts = [(view, one, take_in(view, one)) for view, one in read_returned(path, file).items()]
    except FewlabelsError as error:
        cause = str(error).split("\n")[0].removesuffix(f" {NOTHING_RECORDED}").rstrip(".")
        return f"exists, and may hold labels not yet told ({cause}). Move it away"
    if not parts:
        return "exists, and is not a sheet of this study. Move it away"
    if reason := next(filter(None, (_holds_more(*part) for part in parts)), None):
        return reason
    said = {entry.comment for entry in parts[0][1].entries} - {None}
    told = (events.read_events(view.database, intake.review) for view, _, intake in parts)
    if said and said - {event.comment for some in told for event in some}:
        return "holds comments not yet told, or beside no answer. Tell it, or move it away"
    return None


def _holds_more(file: StudyFile, returned: Returned, intake: Intake) -> str | None:
    """Than the study has, for one question."""
    columns = set(map(fold, returned.columns))
    if returned.entries and (KEY not in columns or not intake.rows):
        return "exists, and is not a sheet of this study. Move it away"
    told: dict[tuple[int, str], set[str | None]] = {}
    for event in events.read_events(file.database, intake.review):
        if event.kind != "undo":
            told.setdefault((event.row, repr(event.value)), set()).add(person(event.labeler))
    untold = count_untold(file, intake.answers)
    for answer in (answer for answer in intake.answers if answer.member is None):
        names = told.get((answer.row, repr(answer.value)), set())
        # Another's vote does not stand in for this labeler's, even if they agree.
        is_vote = file.settings.overlap and answer.labeler is not None and not intake.review
        untold += person(answer.labeler) not in names if is_vote else not names
    if untold or intake.ties:
        return f"holds labels not yet told ({untold + len(intake.ties):,}). Tell it first"
    own = [*sheet_of(file, [], blind=False).column_names, LABEL, Layout.of(file).comment]
    read = {find_name(name, returned.columns) for name in own}
    added = [name for name in returned.columns if name not in read]
    if returned.is_annotations or not added:
        return None
    if intake.rows - file.replay(intake.review).standing.keys():
        return (
            f"has unanswered rows, and an added column {_heading(added[0])} that may hold their "
            'labels. Move those under "label" and tell it'
        )
    for name in added:
        is_stored = split_path(name.removeprefix("pool_"), file.column_names)  # was once shown
        cells = zip(returned.found.texts(name), returned.entries, strict=True)
        says_more = any(cell not in ("", as_text(entry.label)) for cell, entry in cells)
        if not name or (says_more and not is_stored):
            return f"has an added column {_heading(name)}, which no study records. Move it away"
    return None


def _heading(name: str) -> str:
    return f'"{name}"' if name else "with no heading"


def require_old_export(path: Path) -> None:
    if _has_content(path):
        try:
            read_table(path, [("stands_for", "weight")])  # of the draws, or of the frame
        except FewlabelsError:
            raise FewlabelsError(
                f"{path} exists and is not an earlier export, so it may hold labels. Move it away, "
                "or write to another name. The file is unchanged."
            ) from None
