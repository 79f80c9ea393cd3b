"""The two phases as an ordinary history, so that every estimate and interval applies as it is.

The labeled rows are its frame: a weighted sample of the pool, whose variance is the first phase's.
The reviews are its one round, drawn from that frame.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fewlabels.inference.design import spread, with_floor
from fewlabels.inference.drawing import Wave, reached_chances
from fewlabels.inference.totals import Evidence
from fewlabels.inference.uncertainty import critical_value
from fewlabels.metrics.measure import Measure
from fewlabels.records import (
    OUTSIDE,
    Beliefs,
    Bools,
    Fit,
    Floats,
    Frame,
    History,
    Ints,
    Labels,
    Round,
)
from fewlabels.results import Estimate

FLOOR = 0.3  # the share of reviews that go by a row's weight alone
STRATUM_ROWS = 40  # labeled rows, at the least
MOST_BANDS = 8


def labeled_frame(
    evidence: Evidence, kinds: Bools, confidence: Floats | None, is_own: Bools | bool = True
) -> Frame:
    """The labeled rows with their weights, scaled to the pool's known count in each stratum.

    The strata are the `kinds` of prediction, (rows, columns), in bands of the model's confidence.
    A row whose label is not its own is left out, as another row has its weight.
    """
    mass = evidence.answer_mass * evidence.answered * is_own
    is_labeled = mass > 0
    stratum = _strata(is_labeled, kinds, confidence)
    sizes = np.bincount(stratum, evidence.d * is_own)
    d = mass * (sizes / np.bincount(stratum, mass))[stratum]
    is_whole_pool = evidence.frame.is_whole_pool and not (evidence.unknown * is_own).any()
    # A sample number above 0 says that the pool may hold kinds of row that the frame lacks.
    return Frame(
        np.where(is_labeled, stratum, OUTSIDE),
        np.rint(sizes).astype(np.int64),
        d,
        int(not is_whole_pool),
    )


def _strata(is_labeled: Bools, kinds: Bools, confidence: Floats | None) -> Ints:
    kind = np.unique(kinds @ 0.5 ** np.arange(kinds.shape[1]), return_inverse=True)[1]
    counts = np.bincount(kind, is_labeled)
    is_thin = counts < STRATUM_ROWS / 2
    rest = counts.argmax() if counts[is_thin].sum() < STRATUM_ROWS / 2 else is_thin.argmax()
    kind = np.where(is_thin[kind], rest, kind)
    band = np.zeros(len(kind), np.intp)
    sure = np.zeros(len(kind)) if confidence is None else np.nan_to_num(confidence)
    for members in (kind == number for number in np.unique(kind)):
        seen = np.sort(sure[members & is_labeled])
        n_bands = min(len(seen) // STRATUM_ROWS, MOST_BANDS)
        edges = np.unique(seen[len(seen) * np.arange(1, n_bands) // max(n_bands, 1)])
        # Tied scores could leave the lowest band with few labeled rows, or none.
        edges = edges[np.searchsorted(seen, edges) >= STRATUM_ROWS / 2]
        band[members] = np.searchsorted(edges, sure[members], side="right")
    stratum: Ints = np.unique(kind * MOST_BANDS + band, return_inverse=True)[1]
    return stratum


def review_weights(targets: Sequence[Measure], beliefs: Beliefs, frame: Frame) -> Floats:
    """Most for rows whose answer is in doubt, and would move the estimate far if it were wrong."""
    return with_floor(spread(targets, beliefs, frame.d), frame.d, FLOOR)


def review_history(rounds: Sequence[Wave], reviews: Labels, beliefs: Beliefs) -> History:
    """Each round counts as far as its last answer, and a row's probability is that of being reached
    in any.

    Rows labeled since the earlier rounds have had few chances, so the frame is that of whichever
    round promises the least variance. That choice ignores what the expert said.
    """
    is_reviewed = np.zeros(beliefs.probability.shape[1], bool)
    is_reviewed[reviews.rows] = True
    chance, reached = reached_chances(rounds, is_reviewed)
    frames = [r.frame for r, rows in zip(rounds, reached, strict=True) if r.frame and len(rows)]
    # Rows that were sure to be in a round that nobody began have no other chance: they are blanks.
    blanks = np.flatnonzero((chance == 0) & np.any([r.chance == 1 for r in rounds], axis=0))
    chance[blanks] = 1
    frame = min(reversed(frames), key=lambda f: float(f.d**2 @ (1 / np.maximum(chance, 1e-100))))
    rows = np.concatenate([blanks, *reached])
    rows = rows[frame.d[rows] > 0]
    none = np.empty(0, np.intp)
    only = Round(0, 0, none, 1.0, rows, chance[rows], len(rows), np.ones(len(rows), bool))
    fit, withdrawn = Fit(beliefs, chance), Labels(none, np.empty(0), np.empty(0, bool))
    return History((frame,), (only,), reviews, withdrawn, lambda _: fit, 0, is_open_ended=True)


def labels_without_first_answers(evidence: Evidence, measure: Measure, result: Estimate) -> float:
    """What the expert would need alone for an interval as narrow, as a multiple of the reviews.

    Alone, the rows would be drawn from the strata by Neyman's rule, and not as the first answers'
    mistakes steered them. What the interval allows beyond its variance falls like 1 / labels.
    """
    frame, [step] = evidence.frame, evidence.steps
    gradient = measure.gradient(measure.sum(evidence.tallies))
    mean, variance = measure.moments(evidence.beliefs, gradient)
    rows = np.flatnonzero(frame.d)
    d, stratum, mean, variance = frame.d[rows], frame.stratum[rows], mean[rows], variance[rows]
    sizes = np.bincount(stratum, d)
    centre = np.bincount(stratum, d * mean)[stratum] / sizes[stratum]
    squares = np.bincount(stratum, d * (variance + (mean - centre) ** 2))
    wanted = ((result.high - result.low) / 2 / critical_value(result.confidence_level)) ** 2
    allowance = max(wanted - result.std_error**2, 0.0)
    alone = np.sqrt(sizes * squares).sum() ** 2 / len(step.rows) + allowance
    return float(alone / (wanted + squares.sum()))
