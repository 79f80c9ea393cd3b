"""What the expert is likely to say of a row, given its first answers and the model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fewlabels.records import Beliefs, Codes, Floats, Ints, Labels, Outputs

FOLDS = 10
LEAST_CHANCE = 1e-3
# For each clue of `Clues.values`: its coefficient before any review, and how far off that may be.
PRIOR_MEAN = np.array([2.5, 0.0, 0.0, 0.4, 0.4])
PRIOR_SPREAD = np.array([2.0, 1.0, 1.0, 0.7, 0.7])


@dataclass(frozen=True)
class Clues:
    """Some candidate labels for each labeled row, and what speaks for each."""

    rows: Ints
    candidates: Codes  # (candidates, rows)
    is_repeat: Floats  # 1 where an earlier candidate is the same label
    values: Floats  # (candidates, rows, clues)
    is_exact: bool  # False if the expert may well give a label between the candidates

    def chances(self, coefficients: Floats, columns: Ints | slice = slice(None)) -> Floats:
        logits = self.values[:, columns] @ coefficients - 1e9 * self.is_repeat[:, columns]
        odds = np.exp(logits - logits.max(0))
        chances: Floats = odds / odds.sum(0)
        return chances


def gather_clues(
    votes: Mapping[int, Sequence[float]],
    outputs: Outputs,
    beliefs: Beliefs,
    rival: Codes,
    is_exact: bool,
) -> Clues:
    """`votes` are each row's first answers, and `rival` a label other than its prediction."""
    rows = np.fromiter(votes, np.intp)
    prediction = outputs.prediction[rows]
    given = np.full((max((len(votes[row]) for row in rows), default=1), len(rows)), np.nan)
    for column, row in enumerate(rows):
        given[: len(votes[row]), column] = votes[row]
    believed = np.broadcast_to(beliefs.labels_of(rows), (len(beliefs.labels), len(rows)))
    candidates = np.vstack([prediction, np.where(np.isnan(given), prediction, given), believed])
    candidates = np.vstack([candidates, rival[rows]])
    same = candidates[:, None] == candidates[None]
    is_repeat = (same & np.tri(len(candidates), k=-1, dtype=bool)[..., None]).any(1)
    # Repeats go last, where most can be cut off.
    kept = np.argsort(is_repeat, axis=0, kind="stable")[: (~is_repeat).sum(0).max(initial=1)]
    candidates, is_repeat = (np.take_along_axis(a, kept, 0) for a in (candidates, is_repeat))

    is_predicted = candidates == prediction
    labels, counts = np.unique(outputs.prediction, return_counts=True)
    belief = ((candidates[:, None] == believed) * beliefs.probability[:, rows]).sum(1)
    if is_exact:
        confidence = outputs.confidence()
        sure = 0.5 if confidence is None else np.nan_to_num(confidence[rows], nan=0.5)
        plausible = np.where(is_predicted, sure, 1 - sure)
    else:
        gaps = np.abs(candidates - prediction)
        usual = np.median(gaps[gaps > 0]) if gaps.any() else 1.0
        plausible = 1 / (1 + (gaps / usual) ** 2)
    values = [
        (candidates[:, None] == given).sum(1),
        is_predicted,
        candidates == labels[counts.argmax()],  # lets labelers err more in one direction
        np.log(np.maximum(belief, LEAST_CHANCE)),
        np.log(np.maximum(plausible, LEAST_CHANCE)),
    ]
    return Clues(rows, candidates, is_repeat.astype(float), np.stack(values, axis=-1), is_exact)


def expert_beliefs(clues: Clues, reviews: Labels, n_rows: int) -> Beliefs:
    """No row's belief has seen its own review, so subtracting it cannot bias a total."""
    said = np.full(n_rows, np.nan)
    said[reviews.rows] = reviews.values
    distance = np.abs(clues.candidates - said[clues.rows])
    teaches = distance.min(0) == 0 if clues.is_exact else ~np.isnan(said[clues.rows])
    chosen, folds = np.nan_to_num(distance).argmin(0), np.arange(len(clues.rows)) % FOLDS
    labels = np.zeros((len(clues.candidates), n_rows))
    probability = np.zeros(labels.shape)
    labels[:, clues.rows] = clues.candidates
    for fold in range(FOLDS):
        others, own = np.flatnonzero(teaches & (folds != fold)), np.flatnonzero(folds == fold)
        coefficients = _coefficients(clues, others, chosen[others])
        probability[:, clues.rows[own]] = clues.chances(coefficients, own)
    return Beliefs(labels.astype(np.int64) if clues.is_exact else labels, probability)


def _coefficients(clues: Clues, columns: Ints, chosen: Ints) -> Floats:
    """A conditional logit with a normal prior, by Newton's method with bounded steps."""
    values, coefficients = clues.values[:, columns], PRIOR_MEAN
    seen = values[chosen, np.arange(len(columns))].sum(0)
    for _ in range(30):
        chances = clues.chances(coefficients, columns)[..., None]
        mean = (chances * values).sum(0)
        centred = (np.sqrt(chances) * (values - mean)).reshape(-1, len(coefficients))
        slope = seen - mean.sum(0) - (coefficients - PRIOR_MEAN) / PRIOR_SPREAD**2
        step = np.linalg.solve(centred.T @ centred + np.diag(PRIOR_SPREAD**-2), slope)
        size = float(np.abs(step).max())
        coefficients = coefficients + step / max(2 * size, 1)
        if size < 1e-4:
            break
    return coefficients
