"""The whole loop, with a function as the labeler."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from fewlabels.analysis.best import Decision
from fewlabels.analysis.estimates import estimate, readable_measure
from fewlabels.analysis.forecast import checked_margin, is_within
from fewlabels.analysis.gates import check
from fewlabels.analysis.ranking import Ranking
from fewlabels.errors import FewlabelsError
from fewlabels.questions.base import BadLabel
from fewlabels.results import Estimate
from fewlabels.snapshot.candidates import has_battles, is_about_ranking
from fewlabels.snapshot.members import spots
from fewlabels.snapshot.quantity import Quantity
from fewlabels.store.events import Answer
from fewlabels.study.file import StudyFile
from fewlabels.study.fitting import correct_large_rounds
from fewlabels.study.labeling.answers import by_question, paired
from fewlabels.study.labeling.queue import hand_out, hold, queue_length, visible_rows
from fewlabels.study.labeling.recording import record
from fewlabels.values.arguments import whole_number
from fewlabels.values.progress import progress_bar

Labeler = Callable[[pa.Table], Any]
LEASE_SECONDS = 3600  # after which the rows of a run that was killed return to the queue


@dataclass(frozen=True)
class Goal:
    """What ends a run before its budget does: the first of a margin, a verdict and a best."""

    margin: float | None
    at_least: float | None
    at_most: float | None
    baseline: str | None
    leave_out_cant_tell: bool
    until_best: bool | None = None

    @property
    def wants_verdict(self) -> bool:
        return self.at_least is not None or self.at_most is not None

    @property
    def wants_figure(self) -> bool:
        return self.margin is not None or self.wants_verdict

    def contests(self, file: StudyFile) -> list[StudyFile]:
        """The questions whose best must be decided."""
        if self.until_best is False or (self.until_best is None and self.wants_figure):
            return []
        aimed = [view for view in file.questions() if view.settings.best_within is not None]
        return (aimed or [file]) if self.until_best else list(filter(is_about_ranking, aimed))

    def _decision(self, file: StudyFile) -> Decision:
        return Decision(Ranking(file.snapshot(), Quantity()), None, self.leave_out_cant_tell)

    def estimate(self, file: StudyFile) -> Estimate:
        """Battles have no figure but each system's."""
        if contests := self.contests(file) or [file] * has_battles(file):
            decision = self._decision(contests[0])
            return decision.ranking.picked(decision.first)
        return estimate(file.snapshot(), Quantity(baseline=self.baseline))

    def is_met(self, file: StudyFile) -> bool:
        """Also refuses a goal that makes no sense, so it is asked before any label is bought."""
        contests = self.contests(file)
        if contests and all(self._decision(view).is_decided for view in contests):
            return True
        if has_battles(file) and not self.wants_figure:
            return False
        snapshot, quantity = file.snapshot(), Quantity(baseline=self.baseline)
        measure = readable_measure(snapshot, quantity)
        margin = None if self.margin is None else checked_margin(self.margin, measure)
        if self.wants_verdict:
            gate = check(snapshot, quantity, self.at_least, self.at_most, self.leave_out_cant_tell)
            if gate.verdict != "undecided":
                return True
        return margin is not None and is_within(estimate(snapshot, quantity), margin)


def run(
    file: StudyFile, labeler: Labeler, budget: int, batch_size: int, progress: bool, goal: Goal
) -> Estimate:
    if not callable(labeler):
        raise FewlabelsError(
            f"The labeler must be a function, not a {type(labeler).__name__}. It takes a table of "
            "rows and returns a label for each."
        )
    budget = whole_number(budget, "budget")
    batch_size = whole_number(batch_size, "batch_size", 1)
    may_stop, is_met = goal.wants_figure or bool(goal.contests(file)), goal.is_met(file)
    with progress_bar("Labeling", budget, "labels", progress) as advance:
        done = 0
        while done < budget and not is_met:
            to_round_end = queue_length(file) if may_stop else 0
            n = _label_batch(file, labeler, min(batch_size, budget - done, to_round_end or budget))
            if not n:
                break
            correct_large_rounds(file)
            done += n
            advance(n)
            is_met = may_stop and not queue_length(file) and goal.is_met(file)
    return goal.estimate(file)


def _label_batch(file: StudyFile, labeler: Labeler, n: int) -> int:
    name = getattr(labeler, "__name__", None)
    handed = hand_out(file, n, labeler=name, lease=LEASE_SECONDS)
    rows = [draw.row for draw in handed]
    if not rows:
        return 0
    views, answered = file.questions(), set[int]()
    try:
        table = visible_rows(file, rows)
        asked, given = spots(file, rows), paired(table.column(0), labeler(table))
        try:
            answered = set(rows)
            faults = _record(views, asked, given, name)
            answered -= faults.keys()
        except BaseException as error:
            error.add_note(f"Give `tell` the labeler's last answers, as (id, label): {given!r}")
            raise
    finally:
        for draw in handed:
            if draw.row not in answered:
                hold(file, draw, lease=0)
    if faults:
        raise FewlabelsError(
            f"{next(iter(faults.values()))} The batch's other answers were recorded. Mend it and "
            "run again."
        )
    return len(rows)


def _record(
    views: Sequence[StudyFile],
    asked: Sequence[tuple[int, int | None]],
    given: Sequence[tuple[Any, Any]],
    name: str | None,
) -> dict[int, str]:
    """Gives what is wrong with some rows. A bad label must not cost the good ones beside it."""
    faults: dict[int, str] = {}
    answers: list[list[Answer]] = [[] for _ in views]
    with views[0].database.writing():
        settings = views[0].all_settings
        for (row, member), (id_, label) in zip(asked, given, strict=True):
            place = f'The labeler\'s answer for id "{id_}"'
            labels = by_question(settings, label, place)
            for number, own in enumerate(settings):
                try:
                    code = own.label_type.of_pool_rows.code_on(
                        labels.get(number), views[0].cells(row)
                    )
                    answers[number].append(Answer(row, code, place, name, member=member))
                except BadLabel as fault:
                    about = f" to {own.question}" * bool(own.question)
                    faults.setdefault(row, f"{place}{about}: {fault.problem}")
        for view, some in zip(views, answers, strict=True):
            record(view, some)
    return faults
