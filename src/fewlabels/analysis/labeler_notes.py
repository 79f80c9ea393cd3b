"""What an estimate must say of its labelers: who was overruled, disagreement, and review."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewlabels.analysis.agreement import is_handpicked, shared_rows
from fewlabels.inference import estimation
from fewlabels.inference.estimation import with_gaps_at_extremes
from fewlabels.inference.interval import estimated_totals, estimated_value
from fewlabels.inference.review.phases import labels_without_first_answers
from fewlabels.metrics.measure import Measure
from fewlabels.questions.base import same_code
from fewlabels.records import Bools, Floats, Ints, is_cant_tell
from fewlabels.results import Estimate, Note, counted, figures_of, notes_of, with_notes
from fewlabels.snapshot.snapshot import Snapshot

WORTH_IT_FROM = 1.3  # times the reviews: what the expert would need alone
ROUNDING = 1e-12
REVIEW = "Give an expert some rows with `ask --review`."
OPEN_ROWS = Note("The interval will narrow once the rows that are being labeled are in.", "reading")


class Disputes(NamedTuple):
    moves: tuple[float, float]  # of the metric, down and up, if the other labelers were right
    errors: tuple[float, float]  # their standard errors
    words: str  # as in "12% of rows"


class Skipped(NamedTuple):
    down: float
    up: float
    note: Note


def with_labeler_notes(snapshot: Snapshot, measure: Measure, result: Estimate) -> Estimate:
    if _are_open(snapshot):
        notes = [OPEN_ROWS if note.kind == "blanks" else note for note in notes_of(result)]
        result = with_notes(result, notes)
    if snapshot.is_reviewed:
        result = with_notes(result, [*_review_notes(snapshot, measure, result), *notes_of(result)])
        if not (skipped := first_blanks(snapshot, measure)):
            return result
        low, high = np.clip([result.low - skipped.down, result.high + skipped.up], *measure.limits)
        note = OPEN_ROWS if _are_open(snapshot.before_review) else skipped.note
        result = replace(result, low=float(low), high=float(high))
        return result if note in notes_of(result) else estimation.noted(result, note)
    result = estimation.noted(result, *sighted_notes(snapshot, measure))
    if not snapshot.replay.shared():
        return result
    notes = [*_overruled(snapshot, measure), *_disagreement(snapshot, measure, result)]
    return estimation.noted(result, *notes)


def _are_open(snapshot: Snapshot) -> bool:
    """A blank with a lease was not skipped: it is on a screen, or goes to the next who asks."""
    if not len(gaps := snapshot.evidence.gaps):
        return False
    reviews = [draw.row for draw in snapshot.review_draws if draw.expires_at is not None]
    return bool(np.isin(gaps, reviews if snapshot.is_reviewed else snapshot.leased).all())


def sighted_notes(snapshot: Snapshot, measure: Measure) -> list[Note]:
    answers = () if snapshot.is_reviewed else snapshot.replay.standing.values()
    rows = [answer.row for answer in answers if not answer.blind]
    if not (n := np.count_nonzero(measure.weight[rows] * ~snapshot.evidence.seeds[rows])):
        return []
    text = (
        f"A model's or a judge's outputs were in sight for {counted(int(n), 'answer')}, which "
        "tends to flatter it."
    )
    return [Note(text, brief="Some answers were not blind.", remedy=REVIEW)]


def first_blanks(snapshot: Snapshot, measure: Measure) -> Skipped | None:
    """A review draws among the labeled rows, so it says nothing of those that labelers skipped."""
    first = snapshot.before_review.evidence
    if not snapshot.is_reviewed or not (cases := with_gaps_at_extremes(first, measure)):
        return None
    value, low, high = (estimated_value(case, measure) for case in (first, *cases))
    text = f"Rows that labelers left blank ({len(first.gaps):,}) count at their worst."
    brief, remedy = "Widened for rows that were left blank.", "`ask --outstanding` lists them."
    down, up = np.fmax([value - low, high - value], 0).tolist()
    return Skipped(down, up, Note(text, brief=brief, remedy=remedy))


def disputes(snapshot: Snapshot, measure: Measure) -> Disputes | None:
    """From the rows with several answers, which stand for the pool as far as they can."""
    if snapshot.is_reviewed or not len((shared := shared_rows(snapshot)).rows):
        return None
    evidence, standing = snapshot.evidence, snapshot.replay.standing
    gradient = measure.gradient(estimated_totals(evidence, measure))
    n_answers = np.array(list(map(len, shared.answers)))
    owner = np.repeat(np.arange(len(n_answers)), n_answers)
    said = np.array([answer.value for answers in shared.answers for answer in answers])
    stands = np.array([standing[row].value for row in shared.rows.tolist()])[owner]
    stands = np.where(is_cant_tell(stands), said, stands)
    firsts = np.array([answers[0].value for answers in shared.answers])
    candidates = np.stack([stands, firsts[owner], said])
    own, first, other = measure.contributions(shared.rows[owner], candidates, gradient)
    mass, is_disputed = evidence.answer_mass[shared.rows], np.bincount(owner, said != stands) > 0
    if is_picked := is_handpicked(snapshot, shared):
        beyond = _beyond_spot_checks(snapshot, measure, shared.rows, firsts, is_disputed)
        disputed = (1 + beyond) * shared.weights @ is_disputed
        share = float(disputed / (evidence.answer_mass @ snapshot.weight()))
    else:
        share = float(np.average(is_disputed, weights=shared.weights))
        beyond = np.zeros(len(mass))
        mass = mass * evidence.d.sum() / mass.sum()
    is_floor, whole = is_picked and not beyond.any(), mass * (1 + beyond)
    moves, errors = [], []
    for sign in (-1, 1):
        # On the rows that had no second look, it is a first answer that stands.
        here, there = (np.bincount(owner, np.maximum(sign * (other - x), 0)) for x in (own, first))
        effects = (here + beyond * there) / (1 + beyond) / (n_answers - 1)
        moves.append(float(whole @ effects))
        spread = effects - (0 if is_picked else moves[-1] / whole.sum())
        errors.append(math.sqrt(np.maximum(whole * (whole - 1), 0) @ spread**2))
    words = f"{'at least ' * is_floor}{share:.{int(share < 0.01)}%} of {measure.binding.counted_in}"
    return Disputes((moves[0], moves[1]), (errors[0], errors[1]), words)


def _beyond_spot_checks(
    snapshot: Snapshot, measure: Measure, rows: Ints, firsts: Floats, is_disputed: Bools
) -> Floats:
    """For how many others each row stands, where the study did not choose the second looks.

    A model's errors are often looked at apart, so they stand only for its errors, and likewise
    the rest. Where rows are few, or only corrections were told, they stand for no others.
    """
    mass, labels = snapshot.evidence.answer_mass, snapshot.evidence.values.copy()
    labels[rows] = firsts
    is_right = np.ones(len(labels), bool)
    if measure.needs_model:
        is_right = labels == measure.parts[0].outputs.prediction
    beyond = np.zeros(len(rows))
    for alike in (is_right, ~is_right):
        own = alike[rows]
        if own.sum() >= estimation.FEW_LABELS and not is_disputed[own].all():
            beyond[own] = max(mass @ alike / mass[rows[own]].sum() - 1, 0)
    return beyond


def _overruled(snapshot: Snapshot, measure: Measure) -> list[Note]:
    standing = snapshot.replay.standing
    n_rows = sum(
        any(a.purpose == "label" and not same_code(a.value, standing[row].value) for a in answers)
        for row, answers in snapshot.replay.shared().items()
        if row in standing and measure.weight[row]
    )
    note = (
        f"On {counted(n_rows, 'row')}, one labeler has overruled another, and the later answer "
        "stands."
    )
    brief, remedy = "Some labelers were overruled by later ones.", "`agreement` compares them."
    return [Note(note, brief=brief, remedy=remedy)] if n_rows else []


def _disagreement(snapshot: Snapshot, measure: Measure, result: Estimate) -> list[Note]:
    found = disputes(snapshot, measure)
    if not (found and (reach := max(found.moves)) > (result.high - result.low) / 2 + ROUNDING):
        return []
    text = (
        f"Labelers disagree on {found.words}. Their mistakes could move this by about "
        f"{min(reach, measure.limits[1] - measure.limits[0]):.2g}, which is more than the interval "
        "allows for."
    )
    brief = "Labelers' mistakes could move it more than the interval allows for."
    return [Note(text, brief=brief, remedy=REVIEW)]


def _review_notes(snapshot: Snapshot, measure: Measure, result: Estimate) -> list[Note]:
    first, evidence = snapshot.before_review.evidence, snapshot.evidence
    before = estimation.estimate(first, measure, result.confidence_level)
    value, interval = figures_of(before)
    text = (
        "This describes the expert's labels. Before review "
        f"it was {value} ({interval}), from {counted(before.n_labels, 'first answer')}."
    )
    notes = [Note(text, brief="The figures describe the expert's labels.")]
    if n_unused := np.count_nonzero((first.answer_mass > 0) & (evidence.frame.d == 0)):
        text = (
            f"The latest first answers ({n_unused:,}) count only once enough of them have been "
            "reviewed."
        )
        notes.append(Note(text, brief="The latest first answers do not count yet.", remedy=REVIEW))
    if result.n_labels >= estimation.FEW_LABELS and result.low < result.high:
        ratio = labels_without_first_answers(evidence, measure, result)
        alone = f"{float(f'{ratio * result.n_labels:.2g}'):,.0f}"
        if math.isfinite(ratio):
            verdict = " The first answers add little: next time, go straight to the expert."
            text = f"Alone, the expert would need roughly {alone} labels for this width."
            notes.append(Note(text + verdict * (ratio < WORTH_IT_FROM), "saving"))
    return notes
