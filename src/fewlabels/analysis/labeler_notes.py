"""What an estimate must say of its labelers: who was overruled, disagreement, and review."""

from __future__ import annotations

import math

import numpy as np

from fewlabels.analysis.agreement import is_handpicked, shared_rows
from fewlabels.inference import estimation
from fewlabels.inference.review.phases import labels_without_first_answers
from fewlabels.labels.base import same_code
from fewlabels.metrics.measure import Measure
from fewlabels.results import Estimate, Note, counted, figures_of, notes_of, with_notes
from fewlabels.snapshot.snapshot import Snapshot

WORTH_IT_FROM = 1.3  # times the reviews: what the expert would need alone


def with_labeler_notes(snapshot: Snapshot, measure: Measure, result: Estimate) -> Estimate:
    if snapshot.is_reviewed:
        return with_notes(result, [*_review_notes(snapshot, measure, result), *notes_of(result)])
    if not snapshot.replay.shared():
        return result
    notes = [*_overruled(snapshot, measure), *_disagreement(snapshot, measure, result)]
    return estimation.noted(result, *notes)


def _overruled(snapshot: Snapshot, measure: Measure) -> list[Note]:
    standing = snapshot.replay.standing
    n_rows = sum(
        any(a.purpose == "label" and not same_code(a.value, standing[row].value) for a in answers)
        for row, answers in snapshot.replay.shared().items()
        if row in standing and measure.weight[row]
    )
    note = (
        f"On {counted(n_rows, 'row')}, one labeler has overruled another, and the later answer "
        "stands. `agreement` compares the labelers."
    )
    return [Note(note, brief="Some labelers were overruled by later ones.")] if n_rows else []


def _disagreement(snapshot: Snapshot, measure: Measure, result: Estimate) -> list[Note]:
    """Of two labelers who differ, one is wrong: so errors can move it by half their gap."""
    shared, evidence = shared_rows(snapshot), snapshot.evidence
    margin = (result.high - result.low) / 2
    if not len(shared.rows) or math.isnan(margin):
        return []
    gradient = measure.gradient(measure.sum(evidence.tallies))
    first, second = measure.contributions(shared.rows, shared.votes.T[:2], gradient)
    mass = evidence.answer_mass[shared.rows]
    reach = float(np.average(np.abs(first - second), weights=mass) * evidence.d.sum() / 2)
    share = np.average(shared.votes[:, 0] != shared.votes[:, 1], weights=shared.weights)
    if is_floor := is_handpicked(snapshot, shared):  # they may agree on all the other rows
        reach *= mass.sum() / evidence.answer_mass.sum()
        share *= shared.weights.sum() / (evidence.answer_mass @ snapshot.weight())
    if not reach > margin:
        return []
    text = (
        f"Labelers disagree on {'at least ' * is_floor}{share:.0%} of rows. Their mistakes could "
        "move this by about "
        f"{min(reach, measure.limits[1] - measure.limits[0]):.2g}, which is more than the interval "
        "allows for. To correct for them, give an expert some rows with `ask --review`."
    )
    return [Note(text, brief="Labelers' mistakes could move it more than the interval allows for.")]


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
            "reviewed. Draw more with `ask --review`."
        )
        notes.append(Note(text, brief="The latest first answers do not count yet."))
    if result.n_labels >= estimation.FEW_LABELS and result.low < result.high:
        ratio = labels_without_first_answers(evidence, measure, result)
        alone = f"{float(f'{ratio * result.n_labels:.2g}'):,.0f}"
        if math.isfinite(ratio):
            verdict = " The first answers add little: next time, go straight to the expert."
            text = f"Alone, the expert would need roughly {alone} labels for this width."
            notes.append(Note(text + verdict * (ratio < WORTH_IT_FROM), "saving"))
    return notes
