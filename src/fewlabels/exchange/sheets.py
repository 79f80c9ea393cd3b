"""Rows out to a file, and their labels back."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from fewlabels.errors import FewlabelsError, about_question, explained
from fewlabels.exchange import formats
from fewlabels.exchange.cells import KEY
from fewlabels.exchange.intake import intake_notes, take_in
from fewlabels.exchange.label_studio_tasks import tasks_and_config
from fewlabels.exchange.layout import Layout
from fewlabels.exchange.outgoing import as_sent, draw_sheet, id_column
from fewlabels.exchange.overwriting import require_old_export, require_spent
from fewlabels.exchange.returned import read_returned
from fewlabels.origin import ReadOptions
from fewlabels.records import Label
from fewlabels.results import Receipt
from fewlabels.store.output_files import is_ours, output_path, require_writable, sealed, write_whole
from fewlabels.study.additions.intake import add_synonyms
from fewlabels.study.declaring import add_classes
from fewlabels.study.file import StudyFile
from fewlabels.study.fitting import correct_large_rounds
from fewlabels.study.labeling.left_rows import declare_random
from fewlabels.study.labeling.recording import record
from fewlabels.study.shown import hides_id
from fewlabels.study.study import Study, opened
from fewlabels.values.arguments import as_list

TASKS = ".json"


def ask(
    study: Study | str | os.PathLike[str],
    path: str | os.PathLike[str],
    n: int | None = None,
    *,
    outstanding: bool = False,
    labeler: str | None = None,
    blind: bool = True,
    review: bool = False,
    question: str | None = None,
) -> pa.Table:
    """Draw rows to label and write them to a sheet, which `tell` reads back.

    Args:
        study: The study, or its file.
        path: Ends in .csv, .tsv, .xlsx, .jsonl or .parquet; or in .json for Label Studio's tasks,
            whose labeling config goes beside them, in .config.xml. A file that may hold labels
            not yet told is never written over.
        n: How many rows. Default: 50, or all that are outstanding.
        outstanding: Draw nothing, and give the rows that are out and unanswered again.
        labeler: Who the rows are for. With `outstanding`, only that person's rows.
        blind: False adds the model's prediction and score as columns, which tends to inflate the
            measured accuracy.
        review: Draw among the labeled rows, for an expert who does not see their answers.
        question: The one to review, in a study with several.

    Returns:
        The sheet: `key`, an empty `label` or a column for each question, the id, and what a
        labeler sees. The file lacks the ids if they would tell an output or a rank.
    """
    path = output_path(path, (*formats.SUFFIXES, TASKS))
    if path.suffix.lower() == TASKS:
        require_writable(config_path(path))
    with opened(study) as whole:
        file = whole.about(question, "A review" * review)
        require_spent(file, path)
        sheet = draw_sheet(file, n, outstanding, labeler, blind, review)
        remedy = "\nThe rows are drawn: --outstanding (outstanding=True) gives them again."
        with explained(after=remedy):
            require_spent(file, path)  # it may have been saved during a long fit
            _write_sheet(file, sheet, path, Layout.of(file, review))
    return sheet


def tell(
    study: Study | str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    labeler: str | None = None,
    new_classes: Any = (),
    overwrite: bool = False,
    decimal: str | None = None,
    encoding: str | None = None,
    rows: str | None = None,
    synonyms: Mapping[Any, Label | None] | None = None,
    review: bool = False,
    blanks_are_random: bool = False,
    question: str | None = None,
) -> Receipt:
    """Record the labels in a file: all of them, or on any error none.

    An empty label is not answered yet, and "?" is "can't tell". Telling a file again changes
    nothing. A column "comment" is recorded with the answers.

    Args:
        study: The study that the rows came from, or its file.
        path: A sheet that `ask` wrote, a file with the columns id and "label", or an export of
            Label Studio as JSON, JSON-MIN or CSV.
        labeler: Who gave the labels. Default: Label Studio's annotator, or the name given to `ask`.
        new_classes: Classes to add to the study first.
        overwrite: Let the file bring back an answer that has since been corrected.
        decimal: "." or ",": the decimal mark of a regression's labels, where it is in doubt.
        encoding: That of text files which are not in UTF-8, such as "cp1251" or "shift_jis".
        rows: For a JSON file: the path of the list that holds the rows.
        synonyms: What other values mean, as in {"Y": "yes"}. The study keeps them.
        review: The labels are an expert's review. A sheet's keys say so by themselves.
        blanks_are_random: The rows that are still unanswered were skipped at random, as
            with Label Studio's uniform sampling. The interval then need not allow for the worst.
        question: Read the answers to this one alone, from its column or from "label".

    Returns:
        How many answers were `new`, `corrected` and `unchanged`, with `notes` on the exceptions.
    """
    with opened(study) as file:
        reading, receipt = ReadOptions(decimal, encoding, rows=rows), Receipt()
        own = file.about(
            question, "A class or a synonym" * bool(as_list(new_classes or ()) or synonyms)
        )
        returned = read_returned(path, file, reading, question, synonyms)
        with file.database.writing():
            add_classes(own, new_classes)
            add_synonyms(own, synonyms)
            intakes = {}
            for view, part in returned.items():
                with about_question(view.settings.question):
                    intakes[view] = intake = take_in(view, part, labeler, review)
                    receipt += record(view, intake.answers, keep_corrections=not overwrite)
            if blanks_are_random:
                declare_random(file)
            for view, intake in intakes.items():
                receipt += Receipt(notes=tuple(intake_notes(view, intake, returned[view].name)))
        correct_large_rounds(file)
    return receipt


def write_table(table: pa.Table, name: str | os.PathLike[str], is_export: bool = False) -> None:
    """A table of the study's. Only an export may replace a file, and only an earlier export."""
    path = output_path(name, formats.SUFFIXES)
    if is_export:
        require_old_export(path)
    elif path.exists():
        raise FewlabelsError(
            f"{path} exists, and someone may have corrected labels in it. Move it away, or write "
            "to another name. The file is unchanged."
        )
    write_whole(path, formats.table_bytes(table, path.suffix.lower()))


def config_path(tasks: Path) -> Path:
    return tasks.with_suffix(".config.xml")


def _write_sheet(file: StudyFile, sheet: pa.Table, path: Path, layout: Layout) -> None:
    if (suffix := path.suffix.lower()) != TASKS:
        write_whole(path, formats.table_bytes(as_sent(file, sheet), suffix, layout.answers))
        return
    if hides_id(file):
        sheet = sheet.set_column(1 + len(layout.blank), id_column(file), sheet[KEY])
    tasks, config = tasks_and_config(file, sheet, layout)
    _write_config(config_path(path), config)
    write_whole(path, tasks)


def _write_config(path: Path, config: bytes) -> None:
    found = path.read_bytes() if path.exists() else b""
    if found in (b"", config) or is_ours(path):
        write_whole(path, sealed(config))
    elif sealed(config)[len(config) :].strip() not in found:
        logging.getLogger("fewlabels").warning(
            "%s was edited, so it is kept, but the study's classes or shown columns may have "
            "changed since. For a new one, move it away and ask again with --outstanding.",
            path,
        )
