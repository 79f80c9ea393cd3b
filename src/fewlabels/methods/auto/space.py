"""The rows as points, in which nearness suggests the same label."""

from __future__ import annotations

import numpy as np

from fewlabels.methods.base import Task
from fewlabels.records import Floats, Ints

MOST_DIMENSIONS = 64
SAMPLE_ROWS = 4000
LONGEST = 4.0  # outliers are pulled in to this many typical lengths
LEAST_RELEVANCE = 0.2


def coordinates(task: Task) -> Floats | None:
    """(rows, dimensions) with a mean squared length of about 1; None without usable features."""
    features = task.features()
    values = features.values
    if features.missing_share.any() and values.shape[1]:
        values = np.column_stack([values, features.missing_share])
    rows = np.random.default_rng(0).permutation(task.n_rows)[:SAMPLE_ROWS]
    if not np.ptp(values[rows], axis=0).any():
        return None
    centre = values[rows].mean(0)
    sample = values[rows] - centre
    projection = np.diag(np.sqrt(LEAST_RELEVANCE + _relevance(sample, _outcomes(task, rows))))
    if len(projection) > MOST_DIMENSIONS:  # PCA, over sooner than scikit-learn is imported
        scaled = sample * np.diag(projection)
        projection = projection @ np.linalg.eigh(scaled.T @ scaled)[1][:, -MOST_DIMENSIONS:]
    projection /= np.sqrt(np.square(sample @ projection).sum(1).mean())
    projection = projection.astype(np.float32)
    points: Floats = values @ projection
    points -= centre @ projection
    points /= np.maximum(1, np.sqrt(squared_lengths(points)) / LONGEST)[:, None]
    return points


def squared_lengths(points: Floats) -> Floats:
    lengths: Floats = np.einsum("nd,nd->n", points, points)
    return lengths


def _outcomes(task: Task, rows: Ints) -> Floats:
    """What the model makes of each row, as centred columns."""
    columns = task.label_type.indicators(task.outputs.prediction[rows])
    centred: Floats = (columns - columns.mean(0)).astype(np.float32)
    return centred


def _relevance(sample: Floats, outcomes: Floats) -> Floats:
    """How closely the predictions follow each feature (the correlation ratio), with a mean of 1.

    It needs no labels, so the learners' leave-one-out guesses stay honest.
    """
    edges = np.sort(sample, axis=0)[np.arange(1, 8) * len(sample) // 8]
    bins = sum((sample > edge).astype(np.int8) for edge in edges)
    explained = np.full(sample.shape[1], 1e-9)
    for number in range(8):
        members = np.equal(bins, number).astype(np.float32)
        explained += np.square(members.T @ outcomes).sum(1) / np.maximum(members.sum(0), 1)
    relevance: Floats = np.sqrt(explained) / np.sqrt(explained).mean()
    return relevance
