"""A judge's rows out to a sheet or a batch file, and its verdicts back."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.exchange import formats
from fewlabels.exchange.cells import KEY, LABEL, free_names, unguarded
from fewlabels.origin import ReadOptions
from fewlabels.pool.sources.tables import UserTable, read_table
from fewlabels.questions.base import is_blank
from fewlabels.records import is_cant_tell
from fewlabels.snapshot.members import places_in, spots
from fewlabels.store.output_files import output_path, write_whole
from fewlabels.store.phases import read_judge_waves, write_verdicts
from fewlabels.study.additions.seed_files import label_cells
from fewlabels.study.file import StudyFile
from fewlabels.study.judging.answers import (
    CONFIDENCE,
    VERDICT,
    JudgeRun,
    Reader,
    Reply,
    for_judge,
    with_plain_sides,
)
from fewlabels.study.judging.drawing import judge_name, rows_for_judge
from fewlabels.study.judging.prompt import Prompt, read_response
from fewlabels.study.labeling.keys import member_key, row_key
from fewlabels.study.shown import hides_id
from fewlabels.study.study import Study, opened
from fewlabels.values.text import fold, quoted

Spot = tuple[int, int | None]  # a row of the study and, if that is a group, a place in it
CALL, RESPONSE = "custom_id", "response"  # as in the output of OpenAI's Batch API


def ask_judge(
    study: Study | str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    budget: int | None = None,
    name: str = "judge",
    model: str | None = None,
    instructions: str | None = None,
    question: str | None = None,
) -> int:
    """Draw rows for a judge that you run yourself, and write them to a file. Returns how many.

    Args:
        study: The study, or its file.
        path: A new sheet: .csv, .tsv, .xlsx, .jsonl or .parquet. Fill in its "verdict", from the
            top, and if you can its "confidence".
        budget: As in `Study.run_judge`.
        name: Likewise.
        model: Write a .jsonl file of requests to this model instead, for OpenAI's Batch API or
            one like it.
        instructions: What that model is to judge, and how.
        question: Which one, in a study with several.
    """
    path = output_path(path, formats.SUFFIXES if model is None else [".jsonl"])
    if path.exists():
        raise FewlabelsError(f"{path} exists, and may hold verdicts. Write to another name.")
    if instructions is not None and model is None:
        raise FewlabelsError("Instructions go into a batch file. Give model= (--model) for one.")
    with opened(study) as whole:
        file = whole.about(question, "A judge")
        prompt = None if model is None else Prompt(file, model, instructions)
        rows = rows_for_judge(file, judge_name(file, name), budget)
        keys = [_key(file.settings.code, spot) for spot in spots(file, rows)]
        if prompt is None:
            content = formats.table_bytes(_sheet(file, rows, keys), path.suffix.lower())
        else:
            calls = (
                {CALL: key, "method": "POST", "url": "/v1/chat/completions", "body": request}
                for key, request in zip(keys, prompt.requests(rows), strict=True)
            )
            content = "".join(f"{json.dumps(call)}\n" for call in calls).encode()
        write_whole(path, content)
    return len(keys)


def tell_judge(
    study: Study | str | os.PathLike[str],
    path: Any,
    *,
    name: str = "judge",
    question: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> JudgeRun:
    """Record the verdicts for rows that `ask_judge` gave. A judge's first answer for a row stands.

    Args:
        study: The study, or its file.
        path: The sheet, a file or table with the columns id and "verdict", or a batch's output.
        name: The judge's.
        question: Which one, in a study with several.
        decimal: "." or ",": the decimal mark of a text file that leaves it in doubt.
        encoding: That of text files which are not in UTF-8, such as "cp1251" or "shift_jis".
    """
    with opened(study) as whole:
        file = whole.about(question, "A judge")
        name, reader = judge_name(file, name), Reader(file)
        needed = [[KEY, VERDICT], [file.settings.pool_id, VERDICT], [CALL, RESPONSE]]
        found = read_table(path, needed, ReadOptions(decimal, encoding))
        given = _of_sheet(file, found) if found.find(VERDICT) else list(_of_batch(found))
        replies: dict[Spot, Reply] = {}
        for index, (spot, reply) in enumerate(zip(_spots(file, found), given, strict=True)):
            if reply is not None and spot is None:
                raise FewlabelsError(
                    f"{found.place(index)}: this row was not drawn for a judge of this study. "
                    f"{NOTHING_RECORDED}\nGive the rows that ask-judge (ask_judge) wrote."
                )
            if reply is not None and spot and replies.setdefault(spot, reply)[0] != reply[0]:
                raise FewlabelsError(
                    f"{found.place(index)}: {quoted(reply.verdict)} is a second verdict for this "
                    f"row. {NOTHING_RECORDED}\nKeep one, or tell each judge under its own name."
                )
        rows = list(dict.fromkeys(row for row, _ in replies))
        verdicts = [
            reader.verdict(row, [replies.get((row, place), Reply(None)) for place in places])
            for row, places in zip(rows, places_in(file, rows), strict=True)
        ]
        readable = [verdict for verdict in verdicts if not is_cant_tell(verdict.value)]
        if not readable:
            problem = " ".join([f"{found.name} holds no verdict.", *reader.notes[:1]])
            raise FewlabelsError(f"{problem} {NOTHING_RECORDED}")
        with file.database.writing():
            n_new = write_verdicts(file.database, name, readable)
            n_unreadable = write_verdicts(file.database, name, verdicts)
    n_known = len(verdicts) - n_new - n_unreadable
    n_failed = 0 if found.find(VERDICT) else given.count(None)  # a blank is not answered yet
    known = [f"{n_known:,} had this judge's answer already, which stands."] * bool(n_known)
    return JudgeRun(name, n_new, n_unreadable, n_failed, (*reader.notes, *known))


def _key(code: str, spot: Spot) -> str:
    """With a code of its own, so that `tell` never takes verdicts for labels."""
    return member_key(row_key(f"j{code}", spot[0]), spot[1])


def _sheet(file: StudyFile, rows: list[int], keys: list[str]) -> pa.Table:
    shown, empty = with_plain_sides(file, for_judge(file, rows)), pa.nulls(len(keys), pa.string())
    shown = shown.remove_column(0) if hides_id(file) else shown
    names = free_names(shown.column_names, (KEY, LABEL, VERDICT, CONFIDENCE))
    columns = [pa.array(keys, pa.string()), empty, empty, *shown.columns]
    return pa.table(columns, [KEY, VERDICT, CONFIDENCE, *names])


def _spots(file: StudyFile, found: UserTable) -> list[Spot | None]:
    """None for a line whose row was not drawn."""
    waves, code = read_judge_waves(file.database, file.n_rows), file.settings.code
    drawn = set(spots(file, [row for wave in waves for row in wave.queue.tolist()]))
    if column := found.find(KEY) or found.find(CALL):
        by_key = {_key(code, spot): spot for spot in drawn}
        return [by_key.get(fold(key)) for key in found.texts(column)]
    located = (file.locate(unguarded(id_)) for id_ in found.texts(file.settings.pool_id))
    return [spot if spot in drawn else None for spot in located]


def _of_sheet(file: StudyFile, found: UserTable) -> list[Reply | None]:
    """None for an empty cell. Where labels are numbers, the file's decimal mark counts."""
    column = found.find(VERDICT) or VERDICT
    try:
        cells = label_cells(found, column, file.label_type.of_pool_rows)
    except FewlabelsError:  # some are no numbers, and each is read by itself
        cells = found.table[column].to_pylist()
    sure = (text.replace(",", ".") for text in found.texts(CONFIDENCE))
    pairs = zip(map(unguarded, cells), sure, strict=True)
    return [None if is_blank(cell) else Reply(cell, confidence) for cell, confidence in pairs]


def _of_batch(found: UserTable) -> Iterator[Reply | None]:
    """None for a call that failed."""
    for response in found.texts(RESPONSE):
        try:
            yield read_response(json.loads(response)["body"])
        except (ValueError, LookupError, TypeError):
            yield None
