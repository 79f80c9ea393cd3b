"""Asking a judge about its rows, and keeping each verdict as it comes."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import accumulate, pairwise
from typing import Any

import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.records import is_cant_tell
from fewlabels.snapshot.members import sizes_of
from fewlabels.store.phases import Verdict, write_verdicts
from fewlabels.study.file import StudyFile
from fewlabels.study.judging.answers import (
    CONFIDENCE,
    VERDICT,
    JudgeRun,
    Reader,
    Reply,
    for_judge,
)
from fewlabels.study.judging.drawing import judge_name, rows_for_judge
from fewlabels.study.judging.llm import CallFailed, Connection, LLMJudge
from fewlabels.study.judging.prompt import Prompt
from fewlabels.study.labeling.answers import paired
from fewlabels.values.arguments import as_list, whole_number
from fewlabels.values.progress import progress_bar

Judge = Callable[[pa.Table], Any] | LLMJudge
FIRST_FAILURES, LATER_FAILURES = 10, 100  # in a row, which stop a run


def run_judge(
    file: StudyFile,
    judge: Judge,
    budget: int | None,
    name: str,
    batch_size: int,
    dry_run: bool,
    progress: bool,
) -> JudgeRun:
    if not (callable(judge) or isinstance(judge, LLMJudge)):
        raise FewlabelsError(
            f"The judge must be a function or an llm_judge, not a {type(judge).__name__}. A "
            "function takes a table of rows and returns a verdict for each."
        )
    name, batch_size = judge_name(file, name), whole_number(batch_size, "batch_size", 1)
    prompt = Prompt(file, judge.model, judge.instructions) if isinstance(judge, LLMJudge) else None
    rows = rows_for_judge(file, name, budget, dry_run)
    if dry_run and prompt is None:
        return JudgeRun(name, n_calls=len(range(0, len(rows), batch_size)))
    if dry_run and prompt is not None:
        first = [json.dumps(one, indent=2, ensure_ascii=False) for one in prompt.requests(rows[:1])]
        return JudgeRun(name, n_calls=sum(sizes_of(file, rows)), request=next(iter(first), None))
    with progress_bar("Judging", len(rows), f"{file.label_type.unit}s", progress) as advance:
        run = _Run(file, name, advance)
        if isinstance(judge, LLMJudge):
            assert prompt is not None
            with closing(Connection(judge)) as connection:
                _call_server(run, connection, prompt, rows, judge.concurrency)
        else:
            for start in range(0, len(rows), batch_size):
                run.keep(_call_function(file, run.reader, judge, rows[start : start + batch_size]))
    return run.result()


class _Run:
    """Threads share it. Until a judge has given one verdict, its unreadable answers are not
    stored, so that it is asked again once the fault is mended.
    """

    def __init__(self, file: StudyFile, name: str, advance: Callable[[int], None]) -> None:
        self.reader = Reader(file)
        self._file, self._name, self._advance, self._lock = file, name, advance, threading.Lock()
        known = file.snapshot().verdicts
        self._has_worked = known is not None and name in (judge.name for judge in known.judges)
        self._held: list[Verdict] = []
        self._failures: list[str] = []
        self.n_new = self._n_unreadable = self._streak = 0

    def keep(self, verdicts: Sequence[Verdict]) -> None:
        n_read = sum(not is_cant_tell(verdict.value) for verdict in verdicts)
        with self._lock:
            self._held += verdicts
            self._has_worked |= bool(n_read)
            if self._has_worked:
                write_verdicts(self._file.database, self._name, self._held)
                self._held, self._streak = [], 0
            self.n_new += n_read
            self._n_unreadable += len(verdicts) - n_read
            self._go_on(len(verdicts))

    def fail(self, message: str) -> None:
        with self._lock:
            self._failures.append(message)
            self._streak += 1
            self._go_on(1)

    def _go_on(self, n_rows: int) -> None:
        self._advance(n_rows)
        if self._streak + len(self._held) >= (LATER_FAILURES if self.n_new else FIRST_FAILURES):
            raise self._stopped()

    def _stopped(self) -> FewlabelsError:
        which = f"last {self._streak}" if self.n_new else "first"
        kept = f" The {self.n_new:,} verdicts before them are kept." * bool(self.n_new)
        why = self._failures[-1:] if self._streak else self.reader.notes[:1]
        return FewlabelsError(
            " ".join([f"The judge's {which} calls gave no verdict.{kept}", *why])
            + "\nMend that and run the judge again. It goes on with the same rows."
        )

    def result(self) -> JudgeRun:
        if self._held or (self._failures and not self.n_new + self._n_unreadable):
            raise self._stopped()
        notes = [f"The first call that failed: {message}" for message in self._failures[:1]]
        notes += ["Run the judge with no budget to try those rows again."] * len(notes)
        counts = self.n_new, self._n_unreadable, len(self._failures)
        return JudgeRun(self._name, *counts, (*self.reader.notes, *notes))


def _call_function(
    file: StudyFile, reader: Reader, judge: Callable[[pa.Table], Any], rows: list[int]
) -> list[Verdict]:
    table = for_judge(file, rows)
    replies = _replies(table.column(0), judge(table))
    ends = pairwise(accumulate(sizes_of(file, rows), initial=0))
    return [reader.verdict(row, replies[a:b]) for row, (a, b) in zip(rows, ends, strict=True)]


def _replies(ids: pa.ChunkedArray, given: Any) -> list[Reply]:
    """From a verdict for each row, a table of them, or a record for each."""
    names = given if isinstance(given, Mapping) else getattr(given, "column_names", None)
    if (names := getattr(given, "columns", None) if names is None else names) is None:
        return [
            Reply(one[VERDICT], one.get(CONFIDENCE))
            if isinstance(one, Mapping) and VERDICT in one
            else Reply(one)
            for _, one in paired(ids, as_list(given) if given is None else given)
        ]
    if VERDICT not in names:
        raise FewlabelsError(
            f'The judge returned a table with no column "{VERDICT}". Return that, with '
            f'"{CONFIDENCE}" if there is one, or a list with a verdict for each row.'
        )
    columns = (paired(ids, given[name]) for name in (VERDICT, CONFIDENCE) if name in names)
    return [Reply(*(cell for _, cell in cells)) for cells in zip(*columns, strict=True)]


def _call_server(
    run: _Run, connection: Connection, prompt: Prompt, rows: list[int], concurrency: int
) -> None:
    """One call at a time until one works. Calls that are under way at Ctrl+C are waited for."""
    waiting, lock, stop = prompt.by_row(rows), threading.Lock(), threading.Event()

    def work(until: Callable[[], Any] = bool) -> None:
        try:
            while not (stop.is_set() or until()):
                with lock:
                    row, requests = next(waiting, (-1, []))
                if not requests:
                    return
                try:
                    run.keep([run.reader.verdict(row, list(map(connection.ask, requests)))])
                except CallFailed as error:
                    run.fail(str(error))
        except BaseException:
            stop.set()
            raise

    with ThreadPoolExecutor(concurrency) as threads:
        try:
            threads.submit(work, lambda: run.n_new).result()
            for future in [threads.submit(work) for _ in range(concurrency)]:
                future.result()
        finally:
            stop.set()
