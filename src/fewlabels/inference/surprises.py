"""Labels that no belief foresees and the sample may have missed, and the variance that they add."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import numpy as np

from fewlabels.inference.totals import Evidence
from fewlabels.metrics import constants
from fewlabels.metrics.measure import Measure, Rows
from fewlabels.records import Beliefs, Bools, Codes, Floats, Tally, of_rows

ROUNDING = 1e-6  # of the largest contribution; beliefs are stored with few digits


class Path(NamedTuple):
    """A way for the pool to differ, scaled to move the linearised metric by 1."""

    growth: float  # of the estimate's variance
    totals: Floats  # their change
    one_more: float = 0.0  # what one more such row among the answers would have done


def surprise_paths(
    evidence: Evidence,
    measure: Measure,
    totals: Floats,
    gradient: Floats,
    moments: tuple[Floats, Floats],
    suspicion: Floats | None,
) -> list[Path | None]:
    """Downwards and upwards: every unlabeled row takes its extreme label, with the same chance.

    None where no row can move the metric that way, or where only the errors seen can say how
    large an error may be. `moments` are those under the evidence's beliefs.
    """
    known = evidence.known
    is_open = not (measure.is_bounded or measure.is_opaque or measure.is_paired)
    if is_open and (known.labels[0] != measure.outputs.prediction[known.rows]).any():
        return [None, None]
    rows, beliefs = measure.telling_rows, working_beliefs(evidence, measure)
    if not measure.needs_model:  # a surprise takes the place of labels like those seen
        beliefs = measure.label_type.recentred(beliefs, evidence.d, evidence.tallies)
    if beliefs is not evidence.beliefs:
        moments = measure.moments(beliefs, gradient)
    unknown, leverage = (of_all[rows] for of_all in evidence.unlabeled)
    surprises, options = _options(measure, rows, known, gradient)
    lowest, highest = reduce(np.minimum, options), reduce(np.maximum, options)
    suspected = unknown if suspicion is None else unknown * suspicion[rows]
    if measure.is_paired:  # or the many rows that hardly matter would drown the few that do
        matter = (highest - lowest) / np.maximum(measure.weight[rows], 1e-300)
        suspected = suspected * matter / (matter.max() or 1)
    least = ROUNDING * max(-lowest.min(), highest.max())
    # As if each row's chances, which were stored with few digits, added up to 1.
    own = beliefs.of(rows)
    total = np.maximum(own.total, 1e-30)
    mean, variance = (moment[rows] / total for moment in moments)
    variance -= np.square(mean - moments[0][rows])
    # How far the beliefs about the unlabeled rows are above what the estimate leaves for those.
    ahead = float(evidence.unlabeled[0] @ moments[0] - gradient @ (totals - measure.totals(known)))

    def taken(extreme: Floats, mass: Floats) -> Floats:
        return measure.totals(_taking(rows, surprises, options == extreme, mass))

    def path(sign: int) -> Path | None:
        extreme, opposite = (highest, lowest) if sign > 0 else (lowest, highest)
        # Beliefs that already lie this way would make a surprise seem small, so pull them back.
        room = sign * float(unknown @ (mean - opposite))
        pull = min(max(sign * ahead, 0) / room, 1) if room > 0 and measure.is_bounded else 0
        centre = mean + pull * (opposite - mean)
        step = sign * (extreme - centre)
        mass = suspected * (step > least)
        if not (shift := float(mass @ step)) > 0:
            return None
        if measure.is_linear:  # whichever rows move it, it moves along its tangent
            change = np.array([0, sign / gradient[1]])
        else:
            believed = measure.expected_totals(own, mass / total, rows)
            if pull:
                believed = believed + pull * (taken(opposite, mass) - believed)
            change = (taken(extreme, mass) - believed) / shift
        levered = mass * leverage
        growth = float((levered * step) @ step - levered @ variance)
        if not len(evidence.beliefs.labels):  # then the estimator does not subtract the mean
            growth += 2 * sign * float((levered * step) @ centre)
        # Where few rows can surprise, the rule of three need only reach a little past them all.
        whole = shift if suspected is unknown else float(unknown @ np.maximum(step, 0))
        growth = min(growth / shift, whole / 2)
        if suspicion is None:  # they may lie anywhere, so rows count by the harm they could do
            return Path(growth, change, growth)
        # The bound that is exact for the assumed spread leaves no room for a few that lie anywhere.
        exact = min(shift / (mass @ (1 / (1 + leverage))), growth)
        return Path(growth, change, float(np.sqrt(exact * max(growth, 0))))

    return [path(-1), path(1)]


class Disputes(NamedTuple):
    """What the rows that two models dispute leave open."""

    variance: float  # the observed one, moved towards that of even odds on them
    reach: float  # how far the unlabeled ones can move the linearised difference


def disputes(evidence: Evidence, measure: Measure, gradient: Floats, observed: float) -> Disputes:
    """Few such rows may have been drawn, and nothing else tells which model is right on them."""
    if not measure.is_bounded:
        return Disputes(observed, np.inf)
    if not len(rows := measure.disputed_rows()):
        return Disputes(observed, 0.0)
    _, options = _options(measure, rows, evidence.known, gradient)
    unknown, span = evidence.unknown[rows], np.ptp(options, axis=0)
    is_centred = len(evidence.beliefs.labels)
    spread = span / 2 if is_centred else np.abs(options).max(0)
    n_drawn = int(np.isin(evidence.draws.rows, rows).sum())
    share = constants.BELIEF_LABELS / max(n_drawn + constants.BELIEF_LABELS, 1)
    # With very few such rows, their labels can do no more than all to go one way.
    even = min(float(evidence.exposure[rows] @ spread**2), float(unknown @ spread) ** 2)
    return Disputes(observed + share * (even - observed), float(unknown @ span))


def _options(measure: Measure, rows: Rows, known: Tally, gradient: Floats) -> tuple[Codes, Floats]:
    """These rows' surprise labels, and the effect of each."""
    labels = measure.own_surprises(known)
    labels = labels if labels.shape[1] == 1 else of_rows(labels, rows)
    return labels, measure.contributions(rows, labels, gradient)


def _taking(rows: Rows, labels: Codes, is_open: Bools, mass: Floats) -> Tally:
    """Each row with the first of the labels that is open to it."""
    for number in range(1, len(labels)):
        is_open[number] &= ~is_open[:number].any(0)
    if labels.shape[1] == 1:
        return Tally(rows, labels, is_open * mass)
    first = np.einsum("s,sn->n", np.arange(len(labels), dtype=np.uint8), is_open)
    return Tally(rows, labels[None, first, np.arange(len(mass))], mass[None])


def working_beliefs(evidence: Evidence, measure: Measure) -> Beliefs:
    """The method's. If it has none: every row is right as often as the labeled ones are."""
    if len(evidence.beliefs.labels):
        return evidence.beliefs
    known, prediction = evidence.known, measure.outputs.prediction
    right = (np.sum(known.labels[0] == prediction[known.rows]) + 0.5) / (known.mass.size + 1)
    labels = np.stack([prediction, measure.wrong_labels(measure.surprising_error(known))])
    return Beliefs(labels, np.outer([right, 1 - right], np.ones(len(prediction))))
