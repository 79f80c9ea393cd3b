"""What an interval leaves out, in words and numbers."""

from __future__ import annotations

import numpy as np

from fewlabels.inference.blanks import extreme_labels
from fewlabels.inference.totals import Evidence
from fewlabels.inference.uncertainty import largest_effect, surprising_error
from fewlabels.metrics.measure import Measure
from fewlabels.records import Codes, Floats, Ints, Tally
from fewlabels.results import Note

HEAVY_SHARE = 0.1  # of a loss, resting on one row


def missing_answer_notes(evidence: Evidence, measure: Measure) -> list[Note | str]:
    notes: list[Note | str] = []
    unsure = evidence.pool_rows[np.isnan(evidence.values[evidence.pool_rows])]
    if measure.weight[unsure].any():
        mass = evidence.answer_mass[unsure] @ measure.weight[unsure]
        share = min(float(mass / (evidence.d @ measure.weight or mass)), 1.0)
        text = (
            f'About {share:.1%} of rows cannot be labeled ("can\'t tell"), and this figure '
            f"describes the others. {_range(evidence, measure, unsure)}"
        )
        notes.append(Note(text, brief='Rows that cannot be labeled ("can\'t tell") are left out.'))
    if n_gaps := np.count_nonzero(measure.weight[evidence.gaps]):
        text = (
            f"Rows left blank between answered ones ({n_gaps:,}) may be the hard ones, so the "
            "interval allows for any answers. To narrow it, label them: `ask --outstanding` "
            "(Study.outstanding) lists them first. If they were skipped by chance, say so with "
            "`tell --blanks-are-random`."
        )
        notes.append(Note(text, brief="Widened for rows that were left blank."))
    return notes


def extremes(evidence: Evidence, measure: Measure, rows: Ints) -> list[float]:
    """The metric if these rows, which count as "can't tell", were all right, and all wrong."""
    wrong = measure.wrong_labels(surprising_error(evidence, measure))
    return _with_labels(evidence, measure, rows, (measure.outputs.prediction[rows], wrong[rows]))


def _with_labels(
    evidence: Evidence, measure: Measure, rows: Ints, cases: tuple[Codes, Codes]
) -> list[float]:
    totals, known, values = measure.sum(evidence.tallies), measure.totals(evidence.known), []
    for labels in cases:
        added = measure.totals(Tally.of(rows, labels, evidence.answer_mass[rows]))
        value = measure.value(measure.feasible(totals + added, known))
        values.append(float(np.clip(value, *measure.limits)))
    return values


def _range(evidence: Evidence, measure: Measure, rows: Ints) -> str:
    if measure.outputs.kind != "model" or not measure.needs_model:
        ends = extreme_labels(evidence, measure, rows, measure.sum(evidence.tallies))
        low, high = _with_labels(evidence, measure, rows, ends)
        return f"With the most extreme labels for them, it would be {low:.4g} or {high:.4g}."
    right, wrong = extremes(evidence, measure, rows)
    worst = measure.label_type.worst_case
    return f"Were the model right on them all it would be {right:.4g}; {worst}, {wrong:.4g}."


def heavy_tail_notes(evidence: Evidence, measure: Measure, totals: Floats) -> list[Note]:
    value = measure.value(totals)
    if measure.label_type.has_bounded_errors or measure.direction >= 0 or not value > 0:
        return []
    share = largest_effect(evidence, measure, measure.gradient(totals)) / value
    if share < HEAVY_SHARE:
        return []
    text = f"One row makes up about {min(share, 1):.0%} of this figure."
    return [Note(text, brief=f"One row makes up over {HEAVY_SHARE:.0%} of the figure.")]


def ceiling_assumption(measure: Measure) -> list[Note]:
    if np.isfinite(measure.limits).all():
        return []
    text = (
        "One row can add any amount to this figure. The interval assumes that no unlabeled row "
        "adds far more than the labeled ones did, which no sample can check."
    )
    return [
        Note(
            text,
            "assumption",
            brief="Assumes that no unlabeled row adds far more than the labeled ones.",
        )
    ]


def rare_positive_notes(evidence: Evidence, measure: Measure, totals: Floats) -> list[Note]:
    d = evidence.history.frames[evidence.steps[-1].round.frame if evidence.steps else -1].d
    tail, fit = measure.rare_tail(evidence.d), evidence.fit
    if tail is None or fit is None or not (tail := tail & (d > 0)).any():
        return []
    chance = fit.weights / np.maximum(d, 1)
    typical = np.quantile(chance[tail], 0.5, weights=d[tail], method="inverted_cdf")
    rows = np.flatnonzero(tail & (chance <= 3 * typical))
    n_rows, n_checked = float(d[rows].sum()), int(evidence.answered[rows].sum())
    if n_checked >= n_rows:
        return []
    stands_for = n_rows / (n_checked + 1)
    miss = measure.totals(Tally.of(rows, measure.wrong_labels()[rows], d[rows] / n_rows))
    one, found = (measure.value(totals + count * miss) for count in (1, stands_for))
    text = (
        f"Positives are very rare, so no sample can rule out misses among the {n_rows:,.0f} rows "
        f"least likely to be drawn, of which {n_checked:,} were checked. Each miss there moves "
        f"{measure.name} by {one - measure.value(totals):+.2g}. One found by chance would stand "
        f"for about {stands_for:,.0f} and make it {found:.3g}."
    )
    return [Note(text, brief="So rare a class may have misses that no sample can rule out.")]
