"""Figures. They hold none of the pool's text, and do not touch pyplot's state."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from typing import cast

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fewlabels.analysis.convergence import Point, convergence
from fewlabels.analysis.estimates import checked_level
from fewlabels.records import Label
from fewlabels.snapshot.quantity import (
    MetricArgument,
    Quantity,
    metric_of,
)
from fewlabels.study.study import Study, opened

BLUE, ORANGE, GREEN, GREY = "#1f5fa8", "#c25e00", "#1d7a5a", "#5c6673"
_THRESHOLD_LINES = {"precision": (BLUE, "--"), "recall": (ORANGE, ":"), "f1": (GREEN, "-")}


class _NotebookFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()


def plot(
    study: Study | str | os.PathLike[str],
    metric: MetricArgument = None,
    *,
    pos_label: Label | None = None,
    beta: float | None = None,
    k: int | None = None,
    at_precision: float | None = None,
    model: str | None = None,
    baseline: str | None = None,
    confidence_level: float = 0.95,
    ax: Axes | None = None,
) -> Figure:
    """Draw an estimate and its interval against the labels spent.

    Args:
        study: The study, or its file.
        metric: As in `Study.estimate`.
        pos_label: As in `Study.estimate`.
        beta: For "fbeta".
        k: As in `Study.estimate`.
        at_precision: Likewise.
        model: As in `Study.estimate`.
        baseline: Draw the model's difference from this one instead, as in `Study.compare`.
        confidence_level: For each point by itself.
        ax: Matplotlib axes to draw on. Default: those of a new figure.

    Returns:
        The Matplotlib figure. A notebook shows it, and its `savefig` writes it to a file.
    """
    level = checked_level(confidence_level)
    quantity = Quantity(metric, pos_label, beta, model, baseline, k=k, at_precision=at_precision)
    with opened(study) as file:
        snapshot = file.snapshot()
        name, points = metric_of(snapshot, quantity).name, convergence(snapshot, quantity, level)
    return plot_convergence(points, f"difference in {name}" if baseline else name, ax)


def plot_convergence(points: Sequence[Point], name: str, ax: Axes | None = None) -> Figure:
    ax = ax or _new_axes()
    counts = [count for count, _ in points]
    values, lows, highs = (
        np.array([getattr(estimate, end) for _, estimate in points], float)
        for end in ("value", "low", "high")
    )
    ax.set(xlabel="Drawn rows answered", ylabel=name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if np.isfinite(values).any():
        interval = f"{100 * points[-1][1].confidence_level:g}% interval"
        ax.plot(counts, values, color=BLUE, marker="o", markersize=3, label="Estimate")
        ax.fill_between(counts, lows, highs, color=BLUE, alpha=0.16, linewidth=0, label=interval)
        ax.vlines(counts[-1], lows[-1], highs[-1], color=BLUE)
        ax.set_xlim(0, 1.03 * counts[-1])
        _legend(ax)
    else:
        reason = points[-1][1].notes[0] if points else "No drawn row has an answer yet."
        ax.text(0.5, 0.5, reason, ha="center", color=GREY, transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
    return cast(Figure, ax.figure)


def plot_thresholds(table: pa.Table) -> Figure:
    """`Study.thresholds` as three lines, each with its band."""
    ax, cuts = _new_axes(), table["threshold"].to_numpy()
    for name, (color, dashes) in _THRESHOLD_LINES.items():
        value, low, high = (table[name + end].to_numpy() for end in ("", "_low", "_high"))
        ax.plot(cuts, value, dashes, color=color, marker="o", markersize=2.5, label=name)
        ax.fill_between(cuts, low, high, color=color, alpha=0.12, linewidth=0)
        if len(cuts) == 1:
            ax.vlines(cuts, low, high, color=color, alpha=0.4)
    ax.set(xlabel="Threshold on the score", ylim=(-0.02, 1.02))
    _legend(ax)
    return cast(Figure, ax.figure)


def _new_axes() -> Axes:
    ax = _NotebookFigure(figsize=(7.6, 3.1), layout="constrained").add_subplot()
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(GREY)
    ax.tick_params(colors=GREY, labelsize=9, left=False)
    ax.grid(axis="y", color="#e3e7ec")
    ax.set_axisbelow(True)
    return ax


def _legend(ax: Axes) -> None:
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0)
