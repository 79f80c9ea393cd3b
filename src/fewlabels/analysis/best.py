"""Naming the best, with an error rate that survives asking after every batch.

A wrong decision needs the truly best to be ruled out by one of the K - 1 others. Each of those
leads has a confidence sequence that fails with a chance of alpha / (K - 1).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import NamedTuple

import numpy as np

from fewlabels.analysis.gates import answer_notes, notes_beside
from fewlabels.analysis.labeler_notes import REVIEW, disputes, first_blanks
from fewlabels.analysis.ranking import Ranking
from fewlabels.errors import FewlabelsError
from fewlabels.inference.estimation import FEW_LABELS
from fewlabels.inference.leads import Leads, Standings
from fewlabels.inference.planning import goals_for, lacking, planned_chances
from fewlabels.inference.sequence import finished_rounds
from fewlabels.metrics.difference import Difference
from fewlabels.records import Bools, Floats, Ints, Label, is_cant_tell
from fewlabels.results import (
    WARNINGS,
    Forecast,
    Note,
    Plain,
    counted,
    figures,
    notes_of,
    title,
    with_notes,
)
from fewlabels.snapshot.candidates import checked_gap, sign_of
from fewlabels.snapshot.quantity import Quantity
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.text import quoted

CLEAR = 2.0  # standard errors, by which the estimates overrule the beliefs on who leads
LEAST_MORE = 0.1  # of a lead's labels, for one that is not decided though its margin looks enough
DISPUTED = Note(
    "Labelers disagree on some rows, and the decision allows for either to be right.",
    "obstacle",
    remedy=REVIEW,
)
WRONG_END = Note(
    "This study's labels go to the other end of the ranking, so this takes longer.",
    "obstacle",
    remedy="Give lower_is_better= (--lower-is-better) when you make the study.",
)
UNAIMED = Note(
    "It counts only labels that bear on the choice. This study spends others too, and takes more.",
    remedy="Make it with best_within= (--best-within) to spend them all on the choice.",
)
ROUGH = "This is rough: it takes the gaps to be as they look now, and small ones may well change."


@dataclass(frozen=True, kw_only=True)
class Best(Plain):
    """The leader, and who may still beat it. It is true only once it `is_decided`."""

    name: str | None  # None until a row has a label
    is_decided: bool
    contenders: tuple[str, ...]  # that may be ahead of it by more than `within`, likeliest first
    within: float
    metric: str
    question: str | None
    pos_label: Label | None
    lower_is_better: bool
    # The leader's own figure, less what it is likely to owe to having been picked.
    value: float
    low: float
    high: float
    confidence_level: float
    n_labels: int
    notes: tuple[str, ...] = ()
    _notes: tuple[Note, ...] = field(default=(), repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.is_decided

    def __str__(self) -> str:
        value, interval = figures(self.value, self.low, self.high)
        level = f"{100 * self.confidence_level:g}% interval " * (self.low < self.high)
        own = f"{title(self.metric, self.pos_label, self.name)}  {value}  ({level}{interval})"
        lines = [f"{own}  from {counted(self.n_labels, 'label')}"] * (self.name is not None)
        verdict = "decided" if self.is_decided else "undecided"
        return "\n  ".join([f"{verdict}: {advice(self)}", *lines, *self.notes])

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in str(self).splitlines())


@dataclass(frozen=True, kw_only=True)
class BestForecast(Forecast):
    """Its `margin` is the tolerance."""

    def __str__(self) -> str:
        need = "decided" if self.n_more == 0 else self._need()
        headline = f"the best by {self.metric}, to within {self.margin:g}: {need}"
        return "\n  ".join([f"{headline}  ({self.n_labels:,} so far)", *self.notes])


def advice(best: Best, metric: str | None = None, quoted: Callable[[str], str] = quoted) -> str:
    """One sentence on whom to choose."""
    if best.name is None:
        return "No row has a label yet, so there is no leader."
    metric = metric or title(best.metric, best.pos_label)
    lead = f"{'lowest' if best.lower_is_better else 'highest'} {metric}"
    if best.is_decided:
        near = f", or is within {best.within:g} of it" * bool(best.within)
        return f"Choose {quoted(best.name)}: it has the {lead}{near}."
    rivals = " or ".join(map(quoted, best.contenders))
    rivals = f"{len(best.contenders)} others" if best.contenders[2:] else rivals
    by = f" by more than {best.within:g}" * bool(best.within)
    return f"{quoted(best.name)} seems to have the {lead}, but {rivals} may still beat it{by}."


def forecast_best(
    snapshot: Snapshot, quantity: Quantity, within: float | None, others: Iterable[object]
) -> Forecast:
    """`others` are the arguments of an interval's forecast."""
    is_about_best = within is not None or snapshot.settings.best_within is not None
    if not is_about_best or any(argument is not None for argument in others):
        raise FewlabelsError(
            "Give margin= (--margin) for the labels that an interval takes. For those that naming "
            "the best takes, give within= (--within), and no margin, model or slice."
        )
    return Decision(Ranking(snapshot, quantity), within).forecast()


class _Case(NamedTuple):
    """One candidate against each of its rivals."""

    first: int
    rivals: Ints
    leads: Leads | None  # None while there are too few labels
    is_open: Bools  # the rival may be ahead by more than the tolerance


class Decision:
    def __init__(
        self, ranking: Ranking, within: float | None = None, leave_out_cant_tell: bool = False
    ) -> None:
        self.ranking, self.snapshot = ranking, ranking.snapshot
        settings = self.snapshot.settings
        is_main = ranking.measures[0].name == settings.metrics[0]
        self._is_aimed = is_main and settings.best_within is not None
        within = settings.best_within if within is None and is_main else within
        self.within = checked_gap(0.0 if within is None else within, ranking.measures[0])
        self._leaves_out = leave_out_cant_tell
        self._matters: Bools = np.any([one.weight > 0 for one in ranking.measures], axis=0)
        self._finished = finished_rounds(
            self.snapshot.evidence, self._matters, self.snapshot.label_type
        )
        self._notes: list[Note] = []

    @property
    def is_decided(self) -> bool:
        return not self._case.is_open.any()

    @property
    def first(self) -> int:
        return self._case.first

    def result(self) -> Best:
        ranking, case = self.ranking, self._case
        leader, sign = ranking.picked(case.first), ranking.candidates.sign
        has_leader, luck = not math.isnan(leader.value), ranking.luck(case.first)
        measure = ranking.measures[case.first]
        contenders = case.rivals[case.is_open] if has_leader else ranking.order
        notes = [
            *filter(None, [self._unbounded]),
            *self._notes,
            *answer_notes(self.snapshot, measure, self._finished, self._leaves_out),
            *(note for note in notes_of(leader) if note.kind in WARNINGS and has_leader),
        ]
        if self._is_aimed and sign != sign_of(self.snapshot, measure):
            notes.append(WRONG_END)
        notes = notes_beside("pass" if self.is_decided else "undecided", notes)
        value = leader.value - sign * luck
        return Best(
            name=ranking.names[case.first] if has_leader else None,
            is_decided=self.is_decided,
            contenders=tuple(ranking.names[number] for number in contenders),
            within=self.within,
            metric=leader.metric,
            question=leader.question,
            pos_label=leader.pos_label,
            lower_is_better=sign < 0,
            value=min(max(value, leader.low), leader.high) if luck else value,
            low=leader.low,
            high=leader.high,
            confidence_level=ranking.level,
            n_labels=self._n_labels,
            notes=tuple(map(str, notes)),
            _notes=tuple(notes),
        )

    def forecast(self) -> Forecast:
        result = BestForecast(
            metric=self.ranking.measures[0].name,
            question=self.snapshot.settings.question,
            margin=self.within,
            confidence_level=self.ranking.level,
            n_labels=self._n_labels,
            n_more=0,
            is_rough=False,
        )
        if self.is_decided:
            return result
        if self._unbounded:
            raise FewlabelsError(str(self._unbounded))
        evidence, (first, rivals, leads, is_open) = self.snapshot.evidence, self._case
        if leads is None or self._standings is None or self.snapshot.is_reviewed:
            raise FewlabelsError(
                f"A forecast of the best needs {FEW_LABELS} labels in finished batches, and no "
                "review. Label more rows, or give margin= (--margin) for one of an interval."
            )
        believed = self._believed[first] - self._believed[rivals]
        goals = goals_for(leads, believed, self.within)
        shares = np.maximum(lacking(leads, goals), LEAST_MORE) * is_open
        d = evidence.frame.d * (self._matters & ~evidence.answered)
        tangents = self._standings.tangents
        chances = planned_chances(tangents, evidence.beliefs, (first, rivals), d, goals, shares)
        n_more = max(int(float(f"{chances.sum():.2g}")), self._finished.n_waiting, 1)
        notes = [Note(ROUGH)] + [UNAIMED] * (not self._is_aimed)
        n_open = int(np.count_nonzero(d))
        return with_notes(replace(result, n_more=min(n_more, n_open) or None, is_rough=True), notes)

    @property
    def _n_labels(self) -> int:
        return int(self._matters[self.snapshot.evidence.known.rows].sum())

    @cached_property
    def _case(self) -> _Case:
        """For the highest estimate or, where few labels bear that out, for the likeliest best.

        The error rate holds however the leader is chosen.
        """
        case = self._against(int(self.ranking.order[0]))
        if case.leads is None or not (self._is_aimed and case.is_open.any()):
            return case
        gains = self._believed[case.rivals] - self._believed[case.first]
        is_plausible = case.leads.value < CLEAR * np.sqrt(case.leads.variance)
        gains = np.where(is_plausible & (self.ranking.n_labels[case.rivals] > 0), gains, 0)
        if not np.nanmax([*gains, 0]) > self.within / 2:
            return case
        first, names = int(case.rivals[np.nanargmax(gains)]), self.ranking.names
        text = (
            f"{quoted(names[case.first])} has the best estimate, but that may be luck: all that "
            f"the study has learned points to {quoted(names[first])}."
        )
        self._notes.append(Note(text, "reading"))
        return self._against(first)

    @cached_property
    def _believed(self) -> Floats:
        """Each one's signed value by the labels and the method's beliefs. It may be biased."""
        evidence, candidates = self.snapshot.evidence, self.ranking.candidates
        if not len(evidence.beliefs.labels):
            return self.ranking.values
        guess = evidence.guess()
        return np.array([candidates.sign * m.value(m.sum(guess)) for m in candidates.measures])

    @cached_property
    def _standings(self) -> Standings | None:
        """On the finished rounds. None while the normal approximation cannot be trusted."""
        finished, evidence = self._finished, self.snapshot.evidence
        n_labels = np.count_nonzero(~is_cant_tell(evidence.values[finished.rows]))
        if n_labels >= FEW_LABELS or (finished.is_census and n_labels):
            return self.ranking.standings_on(finished.evidence(self._doubted))
        text = f"A decision needs at least {FEW_LABELS} labels in finished batches."
        self._notes.append(Note(text, "obstacle"))
        return None

    @cached_property
    def _unbounded(self) -> Note | None:
        """As in a gate: no sample speaks for a row that could move a lead by any amount."""
        measure, of_models = self.ranking.measures[0], not self.snapshot.settings.roles.system
        if measure.has_bounded_leads if of_models else measure.can_be_gated:
            return None
        text = (
            f"{measure.name} has no upper limit, so one row without a label could turn the choice."
        )
        remedy = "If you know the most that one row can add, give that as ceiling= (--ceiling)."
        return Note(text, "obstacle", remedy=remedy)

    @property
    def _doubted(self) -> Ints:
        finished = self._finished
        return finished.blanks if self._leaves_out else np.append(finished.blanks, finished.unsure)

    def _against(self, first: int) -> _Case:
        ranking, snapshot = self.ranking, self.snapshot
        rivals = ranking.order[ranking.order != first]
        if self._standings is None:
            return _Case(first, rivals, None, np.ones(len(rivals), bool))
        leads = self._standings.leads(np.full(len(rivals), first), rivals, self._doubted)
        alpha = (1 - ranking.level) / len(rivals)
        critical = leads.critical(alpha, snapshot.evidence.history.is_open_ended)
        room = leads.low(critical, alpha) + self.within + ranking.tie
        if self._unbounded:
            room[(leads.is_exact == 0) | bool(len(self._doubted))] = -np.inf
        if snapshot.is_reviewed or snapshot.replay.shared():
            for pair in np.flatnonzero(room >= 0):
                room[pair] -= self._for_labelers(first, int(rivals[pair]), critical[pair])
        return _Case(first, rivals, leads, ~(room >= 0) | (ranking.n_labels[rivals] == 0))

    def _for_labelers(self, first: int, rival: int, critical: float) -> float:
        """As in a gate: rows that labelers skipped or dispute count against the leader."""
        pair = [self.ranking.measures[number] for number in (first, rival)]
        lead = Difference(*pair[:: self.ranking.candidates.sign])
        lead.weight = pair[0].weight + pair[1].weight
        if skipped := first_blanks(self.snapshot, lead):
            drop, note = skipped.down, skipped.note
        elif found := disputes(self.snapshot, lead):
            drop, note = found.moves[0] + critical * found.errors[0], DISPUTED
        else:
            return 0.0
        if drop > 0 and note not in self._notes:
            self._notes.append(note)
        return drop
