"""Beliefs from no more than each row's chance of being right, or the moments of its loss."""

from __future__ import annotations

import numpy as np

from fewlabels.inference.design import MOST_CANDIDATES
from fewlabels.methods.base import Task
from fewlabels.records import Beliefs, Floats, Labels

_OTHER_CLASSES = 3  # with many classes, the candidates beside the prediction and the positive


def beliefs_from_chance(
    task: Task, labels: Labels, right: Floats, missed: Floats | None = None
) -> Beliefs:
    """A wrong row is believed to be of the classes with which its prediction was confused before.

    `missed` is the chance that a wrong row is of the positive class, where that is known better.
    """
    prediction, n_classes = task.outputs.prediction, task.n_classes
    classes = np.arange(n_classes, dtype=np.int16)[:, None]
    if n_classes == 1:
        return Beliefs(classes, np.ones((1, task.n_rows)))
    if n_classes == 2:
        return Beliefs(classes, np.where(prediction == classes, right, 1 - right))
    confusions, wrong = _confusions(task, labels), 1 - right
    singled_out = [(prediction, right)]
    if (positive := task.targets[0].positive) is not None:
        if missed is None:
            missed = (confusions[positive] / confusions.sum(0))[prediction]
        miss = np.where(prediction == positive, 0, wrong * missed)
        singled_out.append((np.full(task.n_rows, positive), miss))
        wrong, confusions[positive] = wrong - miss, 0
    if n_classes <= MOST_CANDIDATES:
        chance = (confusions / confusions.sum(0))[:, prediction] * wrong
        for label, label_chance in singled_out:
            chance[label, np.arange(task.n_rows)] += label_chance
        return Beliefs(classes, chance)
    # The same few in every fit, so that an estimate sums all rounds in one pass.
    steps = np.arange(1, _OTHER_CLASSES + 1)[:, None]
    others = (classes.T + steps) % n_classes
    shares = np.take_along_axis(confusions, others, axis=0)
    return Beliefs(
        np.vstack([*(label for label, _ in singled_out), others[:, prediction]]).astype(np.int16),
        np.vstack([*(p for _, p in singled_out), (shares / shares.sum(0))[:, prediction] * wrong]),
    )


def _confusions(task: Task, labels: Labels) -> Floats:
    """Errors by label (row) and prediction (column), with one more spread by class size."""
    prediction = task.outputs.prediction
    sizes = np.bincount(prediction, minlength=task.n_classes) + 1.0
    table: Floats = np.repeat(sizes[:, None] / sizes.sum(), task.n_classes, axis=1)
    np.add.at(table, (labels.values.astype(np.intp), prediction[labels.rows]), 1)
    np.fill_diagonal(table, 0)
    return table


def loss_power(task: Task) -> int:
    """A regression's loss is its absolute error to this power."""
    return task.targets[0].error_power


def regression_losses(task: Task, labels: Labels) -> Floats:
    errors: Floats = np.abs(labels.values - task.outputs.prediction[labels.rows])
    return errors ** loss_power(task)


def prior_moments(task: Task, losses: Floats) -> tuple[float, float]:
    """A mean and mean square of the loss that always leave it some variance."""
    mean = float(losses.mean()) if len(losses) else 0.0
    if mean == 0:
        typical_error = float(task.outputs.prediction.std()) or 1.0
        mean = typical_error ** loss_power(task) / (len(losses) + 1)
    return mean, max(3 * mean**2, float((losses**2).sum()) / max(len(losses), 1))


def beliefs_from_moments(task: Task, mean: Floats, mean_square: Floats) -> Beliefs:
    """No error, or one of a size and chance that give the loss this mean and mean square."""
    error = (mean_square / mean) ** (1 / loss_power(task))
    chance = mean**2 / mean_square
    prediction = task.outputs.prediction
    return Beliefs(np.stack([prediction, prediction + error]), np.stack([1 - chance, chance]))
