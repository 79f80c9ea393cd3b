"""What a stratified method's strata hold, and what sets each apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.methods.base import Task
from fewlabels.methods.papers.feature_vector import stated_log_odds
from fewlabels.methods.papers.row_accuracy import accuracies, relevant_rows, row_accuracy
from fewlabels.methods.papers.stratified.loop import Stratified, held_out_labels
from fewlabels.methods.papers.stratified.stratum_means import Cells, stratum_moments
from fewlabels.records import Floats, Ints, Label
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.targets import study_method, study_task

_FEATURES_SHOWN = 3
_LEAST_SHIFT = 0.25  # in standard deviations


def describe_strata(snapshot: Snapshot) -> pa.Table:
    """A row for each stratum that has pool rows or labels, the model's worst first."""
    method, settings = study_method(snapshot), snapshot.settings
    if not isinstance(method, Stratified):
        raise FewlabelsError(
            f"This study's method, {settings.method}, has no strata. The methods that have "
            "are slogistic, seqproj, bre and score-bins."
        )
    task, history = study_task(snapshot), replace(snapshot.history(), labels=snapshot.pool_labels)
    if not (state := history.latest_state()):
        raise FewlabelsError("There are no strata yet. Ask for some rows first.")
    stratum, target = method.for_all_rows(state, task)["stratum"], task.targets[0]
    strata = Cells(stratum, np.zeros_like(stratum), method.smoothing())

    held_out = held_out_labels(history.labels, state).usable()
    held_out = held_out.where(relevant_rows(target)[held_out.rows])
    rows, weights = held_out.rows, target.weight[held_out.rows]
    with np.errstate(invalid="ignore"):
        mean = strata.sums(rows, weights * accuracies(target, held_out)) / strata.sums(
            rows, weights
        )
    smoothed = stratum_moments(task, strata, held_out)[0]
    size = strata.sums(slice(None), task.frame.d)[0]
    n_labels = strata.sums(history.labels.rows)[0].astype(np.int64)
    is_loss = row_accuracy(target).direction < 0
    table = pa.table(
        {
            "stratum": np.arange(len(size)),
            "size": size.round().astype(np.int64),
            "share": size / size.sum(),
            "labels": n_labels,
            "held_out": strata.sums(rows)[0].astype(np.int64),
            "loss" if is_loss else "accuracy": pa.array(mean[0], mask=np.isnan(mean[0])),
            "smoothed": pa.array(smoothed, mask=np.full(len(size), not len(rows))),
            "features": _distinctions(task, stratum, size, settings.classes),
        }
    )
    order = np.argsort(-smoothed if is_loss else smoothed, kind="stable")
    return table.take(order[(size + n_labels)[order] > 0])


def _distinctions(task: Task, stratum: Ints, size: Floats, classes: Sequence[Label]) -> list[str]:
    """The columns whose mean in each stratum is furthest from the pool's."""
    d, features, outputs = task.frame.d, task.features(), task.outputs

    def shift_of(values: Floats) -> Any:
        centred = values - np.average(values, weights=d)
        std = np.sqrt(np.average(centred**2, weights=d)) if np.ptp(values[d > 0]) else np.inf
        return np.bincount(stratum, d * centred / std, len(size))

    names = [*features.names, "(missing values)"]
    shifts = list(map(shift_of, [*features.values.T, features.missing_share]))
    if not classes:
        names, shifts = [*names, outputs.name], [*shifts, shift_of(outputs.prediction)]
    else:
        if (odds := stated_log_odds(outputs)) is not None:
            names, shifts = [*names, "(confidence)"], [*shifts, shift_of(odds)]
        predicted = np.zeros((len(classes), len(size)))
        np.add.at(predicted, (outputs.prediction, stratum), d)
        share = predicted.sum(1, keepdims=True) / d.sum()
        excess = np.maximum(predicted - share * size, 0)  # one class's lack is another's excess
        names += [f"{outputs.name}={label}" for label in classes]
        shifts += list(excess / np.sqrt(np.maximum(share * (1 - share), 1e-12)))
    return [
        ", ".join(
            f"{names[column]} {shift[column]:+.1f}"
            for column in np.argsort(-np.abs(shift))[:_FEATURES_SHOWN]
            if abs(shift[column]) >= _LEAST_SHIFT
        )
        for shift in (np.array(shifts) / np.where(size > 0, size, 1)).T
    ]
