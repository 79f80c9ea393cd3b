"""What a judge is shown, and how its answers become verdicts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fewlabels.questions.base import BadLabel
from fewlabels.records import CANT_TELL, is_cant_tell
from fewlabels.results import Plain, counted
from fewlabels.store.phases import Verdict
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.pairs import HEADINGS
from fewlabels.study.labeling.queue import visible_rows
from fewlabels.study.shown import output_columns
from fewlabels.values.text import as_text, parse_number

VERDICT, CONFIDENCE = "verdict", "confidence"


class Reply(NamedTuple):
    """For one of the pool's rows, as the judge gave it."""

    verdict: Any
    confidence: Any = None


@dataclass(frozen=True)
class JudgeRun(Plain):
    """What became of the rows that a judge was asked about."""

    name: str
    new: int = 0  # verdicts
    unreadable: int = 0  # answers that were no label. The judge is not asked again.
    failed: int = 0  # calls, which the next run tries again
    notes: tuple[str, ...] = ()
    n_calls: int | None = None  # of a dry run
    request: str | None = None  # its first, as JSON

    def __str__(self) -> str:
        if self.n_calls is not None:
            calls = f"The run would take {counted(self.n_calls, 'call')}. Nothing was sent."
            return "\n".join(filter(None, [self.request, calls]))
        counts = f"{self.new:,} new, {self.unreadable:,} unreadable, {self.failed:,} failed."
        return "\n".join([f'Verdicts of "{self.name}": {counts}', *self.notes])


def for_judge(file: StudyFile, rows: Sequence[int]) -> pa.Table:
    """The id and the shown columns, less any output that the owner shows to labelers."""
    table = visible_rows(file, rows)
    return table.drop_columns([name for name in output_columns(file) if name in table.schema.names])


def with_plain_sides(file: StudyFile, table: pa.Table) -> pa.Table:
    """A pair's columns named as its labels are, since their own names may say who wrote each."""
    sides = dict(zip(file.settings.roles.pair, HEADINGS, strict=False))
    taken = {name: f"pool_{name}" for name in sides.values()}
    return table.rename_columns([(taken | sides).get(name, name) for name in table.column_names])


class Reader:
    """Turns replies into verdicts, and remembers the first fault of each kind."""

    def __init__(self, file: StudyFile) -> None:
        self._file, self._label_type = file, file.label_type
        self._notes: dict[str, str] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes.values())

    def verdict(self, row: int, replies: Sequence[Reply]) -> Verdict:
        """From the row's one reply or, for a group, one for each member."""
        codes = [self._code(row, reply.verdict) for reply in replies]
        [code] = self._label_type.from_members(np.array(codes), [len(codes)]).tolist()
        sure = [x for reply in replies if (x := self._confidence(reply.confidence)) is not None]
        return Verdict(row, code, fmean(sure) if sure and not is_cant_tell(code) else None)

    def _code(self, row: int, verdict: Any) -> Any:
        try:
            return self._label_type.of_pool_rows.code_on(verdict, self._file.cells(row))
        except BadLabel as fault:
            self._notes.setdefault(VERDICT, f"The first unreadable answer: {fault.problem}")
            return CANT_TELL

    def _confidence(self, given: Any) -> float | None:
        if not (text := as_text(given)):
            return None
        if (number := parse_number(text)) is not None and 0 <= number <= 1:
            return float(number)
        note = f"A confidence is a number from 0 to 1, so those such as {text:.20} were left out."
        self._notes.setdefault(CONFIDENCE, note)
        return None
