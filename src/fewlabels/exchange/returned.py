"""A file that has come back with labels, as entries."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError, about_question
from fewlabels.exchange.cells import ANNOTATION, KEY, LABEL, free_names, unguarded
from fewlabels.exchange.label_studio_exports import (
    UNSURE,
    annotation_labels,
    annotation_texts,
    control_names,
    is_one_choice,
    one_row_an_annotation,
    standing_annotations,
    unsure_name,
    with_empty,
)
from fewlabels.exchange.layout import Layout
from fewlabels.exchange.matching import looks_like_key
from fewlabels.origin import ReadOptions
from fewlabels.pool.sources.opening import AS_FOUND
from fewlabels.pool.sources.tables import UserTable, read_table
from fewlabels.records import Label, Roles
from fewlabels.store.settings import Settings
from fewlabels.study.additions.label_layouts import (
    ANNOTATOR,
    SAW_OUTPUT,
    TOOLS_COLUMNS,
    settled,
    unsettled,
    with_plain_labels,
)
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.answers import checked_comment
from fewlabels.values.columns import placing
from fewlabels.values.text import (
    EITHER_MARK,
    as_text,
    decimal_mark,
    find_name,
    fold,
    match_class,
)


class Entry(NamedTuple):
    """One row of a sheet, or one annotation. Its key, id and label may each be blank."""

    key: str
    id: Any
    label: Any
    place: str
    annotator: str = ""
    saw_output: bool = False  # the tool showed a model's answer
    comment: str | None = None


@dataclass(frozen=True)
class Returned:
    name: str
    entries: list[Entry]
    columns: tuple[str, ...]  # "" stands for cells under no heading
    is_annotations: bool  # from a tool in which a row may have several
    found: UserTable  # with a row for each entry


def read_returned(
    source: Any,
    file: StudyFile,
    options: ReadOptions = AS_FOUND,
    question: str | None = None,
    synonyms: Any = None,
) -> dict[StudyFile, Returned]:
    """From a sheet, a plain file of ids and labels, or an export of Label Studio: what it holds
    for each question that it has a column for, or for the one that is named.
    """
    layout, views = Layout.of(file), file.questions()
    controls = control_names(layout.answers)
    found = _read(
        source, file.settings, options, [*layout.answers, *[LABEL] * bool(question)], controls
    )
    own = [*layout.answers, *controls, *map(unsure_name, controls)]
    returned = {}
    for view, name, control in zip(views, layout.answers, controls, strict=True):
        if question is not None and view is not file.about(question):
            continue
        names = {name: LABEL, control: LABEL, unsure_name(control): UNSURE}
        is_asked = any(map(found.find, [*names, ANNOTATION]))  # an export omits an empty list
        if is_asked or question or not views[1:]:
            table = found.without(other for other in own if other not in names)
            for old, new in names.items():
                table = table.renamed(old, new)
            settings = replace(view.settings, label_type=view.label_type.with_synonyms(synonyms))
            with about_question(settings.question):
                returned[view] = _entries(table, settings, layout, options)
    return returned


def _entries(
    found: UserTable, settings: Settings, layout: Layout, options: ReadOptions
) -> Returned:
    shown = tuple(filter(None, [settings.group, *settings.roles.show]))
    roles = replace(settings.roles, id=settings.pool_id, show=shown)  # a file has the pool's rows
    settings = replace(settings, label_type=settings.label_type.of_pool_rows, roles=roles)
    found = _without_repeated_headers(found, settings.question or LABEL)
    shows_answer = bool(find_name("answer", settings.roles.show))
    id_names = [KEY, *_id_names(settings.roles)]
    found = with_plain_labels(found, settings.label_type, id_names, shows_answer)
    has_keys = any(looks_like_key(as_text(key)) for key in _cells(found, KEY))
    is_annotations = bool(found.find(ANNOTATION) and (has_keys or found.find("lead_time")))
    found = with_empty(found, settings.label_type.empty_label) if is_annotations else found
    found = standing_annotations(found) if is_annotations else found
    keys, blanks = list(map(as_text, _cells(found, KEY))), [""] * found.table.num_rows
    ids, labels = blanks, _cells(found, LABEL)
    annotators = _cells(found, ANNOTATOR if found.find(ANNOTATOR) else "_annotator_id")
    if is_annotations:
        if keys and not has_keys:
            raise FewlabelsError(
                f'{found.name}: this export of Label Studio has none of our keys, and its "id" may '
                f"be the task's. {NOTHING_RECORDED}\nLabel the tasks that `ask -o tasks.json` "
                "writes, or make a file of the pool's own ids and the labels."
            )
        labels, annotators = annotation_labels(found), _cells(found, "annotator")
    elif has_keys:
        ids = _ids_beside_keys(found, settings.roles, layout)
    elif id_name := next(filter(found.find, _id_names(settings.roles)), None):
        keys, ids = blanks, _cells(found, id_name)  # any "key" is the pool's own
    labels = [_meant(label, settings.classes) for label in labels]
    # Only the labels can prove their decimal mark: the other columns were written by us.
    in_doubt = EITHER_MARK if found.decimal in (",", EITHER_MARK) else None
    decimal = options.decimal or decimal_mark([list(map(as_text, labels))]) or in_doubt
    with placing(found.place):
        labels = settings.label_type.read_answers(labels, settings.question or LABEL, decimal)
    places = list(map(found.place, range(len(keys))))
    labels = settled(unsettled(found, labels), settings.label_type, places)
    saw_output = [cell not in ("", "False") for cell in found.texts(SAW_OUTPUT)]
    said = (
        annotation_texts(found, layout.comment) if is_annotations else found.texts(layout.comment)
    )
    comments = map(checked_comment, map(unguarded, said), places)
    who = map(as_text, annotators)
    entries = list(map(Entry, keys, ids, labels, places, who, saw_output, comments))
    columns = (*found.table.column_names, *[""] * found.has_nameless_cells)
    is_annotations |= bool(found.find(ANNOTATOR))
    return Returned(found.name, entries, columns, is_annotations, found)


def _read(
    source: Any, settings: Settings, options: ReadOptions, answers: list[str], controls: list[str]
) -> UserTable:
    ids = dict.fromkeys([KEY, *_id_names(replace(settings.roles, id=settings.pool_id))])
    needed = [[name, answer] for name in ids for answer in answers]
    if not is_one_choice(settings.label_type.of_pool_rows) and not settings.question:
        needed.append([KEY, UNSURE])  # an export has no "label" until there is a number
    # Label Studio's tasks, an export with no answer yet, and tools that keep the id in a record.
    others = [["data"], [KEY, ANNOTATION], [LABEL, "meta"], [LABEL, "metadata"], *TOOLS_COLUMNS]
    found = read_table(
        source, needed, options, [["data"], [KEY, ANNOTATION]] if settings.question else others
    )
    return one_row_an_annotation(found, controls)


def _id_names(roles: Roles) -> list[str]:
    names = dict.fromkeys([*free_names([roles.id]), roles.id, "id"])
    return [name for name in names if fold(name) != LABEL]


def _ids_beside_keys(found: UserTable, roles: Roles, layout: Layout) -> list[Any]:
    name, *shown = free_names([roles.id, *roles.show], layout.reserved)
    # In an export of Label Studio that someone has tidied, "id" is the task's.
    is_export = name == "id" and found.find("pool_id") and not find_name("pool_id", shown)
    return _cells(found, "pool_id" if is_export else name)


def _cells(found: UserTable, name: str) -> list[Any]:
    column = found.find(name)
    return found.table[column].to_pylist() if column else [None] * found.table.num_rows


def _without_repeated_headers(found: UserTable, heading: str) -> UserTable:
    """Sheets that were joined end to end have one for each."""
    pairs = enumerate(zip(_cells(found, KEY), _cells(found, LABEL), strict=True))
    kept = [
        index
        for index, (key, label) in pairs
        if (fold(as_text(key).lstrip("\ufeff")), fold(as_text(label))) != (KEY, fold(heading))
    ]
    return found.rows(kept)


def _meant(label: Any, classes: tuple[Label, ...]) -> Any:
    if not isinstance(label, str) or match_class(label, classes) is not None:
        return label
    return unguarded(label)
