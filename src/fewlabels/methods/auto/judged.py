"""Beliefs about ratings, and about numbers that a judge guesses or nobody does."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fewlabels.methods.auto.leniency import of_amounts
from fewlabels.methods.auto.stack import Prior, softmax, weigh
from fewlabels.methods.auto.values import believe_values
from fewlabels.methods.base import Task, cached
from fewlabels.records import Beliefs, Floats, Ints, Outputs

MOST_POINTS = 11
FEWEST_TO_LEARN = 5
# For the terms of `_rating_terms`: the first two make a normal distribution around the guess.
RATING_PRIORS = [Prior(1, 0.5, never_negative=True), Prior(1, 0.3), Prior(0, 1), Prior(0, 0.15)]
POINT_PRIOR = Prior(0, 0.7)


def _guesses(task: Task, rows: Ints, standard: Floats) -> Floats:
    """Of standardised labels, with a mean of about 0. A labeled row's is made without its label."""
    leniency, expected = cached(task, of_amounts)
    guesses = expected.astype(np.float64)
    if len(rows) >= FEWEST_TO_LEARN:
        guesses += leniency.learn(rows, (standard - guesses[rows])[None]).everywhere(rows)[0]
    return guesses


def believe_ratings(task: Task, rows: Ints, values: Floats) -> Beliefs:
    """A chance for each point of the scale, so that ratings may pile up at an end."""
    low, high = task.label_type.limits
    is_whole = high - low < MOST_POINTS and not np.mod([low, high, *values], 1).any()
    points = np.linspace(low, high, int(high - low) + 1 if is_whole else MOST_POINTS)[:, None]
    # One more label, spread evenly over the scale, stands in before the first.
    centre = np.append(values, (low + high) / 2).mean()
    spread = np.sqrt(np.append((values - centre) ** 2, (high - low) ** 2 / 12).mean())
    standard, steps = (values - centre) / spread, (points - centre) / spread
    guesses = _guesses(task, rows, standard)
    left = standard - guesses[rows]
    noise = (len(left) * np.append(left, 0).var() + 1) / (len(left) + 1)

    taught = _rating_terms(steps, guesses[rows], noise)
    own_points = np.eye(len(points))[:, :, None].repeat(len(rows), axis=2)
    nearest = np.abs(points - values).argmin(0)
    priors = [*RATING_PRIORS, *[POINT_PRIOR] * len(points)]
    weights = weigh(np.vstack([taught, own_points]), 0 * taught[0], nearest, priors).weights
    of_terms, of_points = np.split(weights, [len(taught)])
    logits = np.tensordot(of_terms, _rating_terms(steps, guesses, noise), 1) + of_points[:, None]
    return Beliefs(points, softmax(logits).astype(np.float32))


def _rating_terms(steps: Floats, guesses: Floats, noise: float) -> Floats:
    """(terms, points, rows)."""
    terms = steps * guesses / noise, -(steps**2) / (2 * noise), steps, steps**2 * guesses
    return np.array(np.broadcast_arrays(*terms))


def believe_amounts(task: Task, rows: Ints, values: Floats) -> Beliefs:
    """Numbers with no limits: the guesses take the place of a model's predictions."""
    if len(rows) < FEWEST_TO_LEARN or not values.std():
        # Nothing says yet where the labels lie, so every row must be as likely to be drawn.
        centre, step = (values.mean(), values.std()) if len(rows) else (0.0, 0.0)
        step = step or abs(centre) * 1e-3 or 1.0
        candidates = np.array([[centre - step], [centre + step]])
        return Beliefs(candidates, np.full((2, task.n_rows), 0.5, np.float32))
    centre, spread = values.mean(), values.std()
    guesses = centre + spread * _guesses(task, rows, (values - centre) / spread)
    models = (Outputs("guess", guesses), *(m for m in task.models if m.kind != "none"))
    return believe_values(replace(task, models=models[:2], cache={}), rows, values)
