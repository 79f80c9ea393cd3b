"""`fl.plot`: from a study to one of the figures."""

from __future__ import annotations

import os
from typing import Literal, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fewlabels.analysis.convergence import convergence
from fewlabels.analysis.scores import USUAL_BINS, calibration_table, curve_table
from fewlabels.errors import FewlabelsError
from fewlabels.records import Label
from fewlabels.reporting.drawing import plot_calibration, plot_convergence, plot_curves, plot_trend
from fewlabels.reporting.trend import OneStudy, Studies, trends_of
from fewlabels.snapshot.quantity import MetricArgument, Quantity, metric_of
from fewlabels.study.study import Study, opened

KINDS = ("convergence", "calibration", "curves", "trend")


def plot(
    study: OneStudy | Studies,
    metric: MetricArgument = None,
    *,
    pos_label: Label | None = None,
    beta: float | None = None,
    k: int | None = None,
    at_precision: float | None = None,
    ceiling: float | None = None,
    model: str | None = None,
    baseline: str | None = None,
    confidence_level: float = 0.95,
    ax: Axes | None = None,
    kind: Literal["convergence", "calibration", "curves", "trend"] = "convergence",
) -> Figure:
    """Draw an estimate and its interval as the labels came in, how the score behaves, or a trend.

    An argument that is not listed is as in `Study.estimate`.

    Args:
        study: The study, or its file. For a trend, several, as in `trend`.
        baseline: Draw the model's difference from this one instead, as in `Study.compare`.
        confidence_level: For each point by itself.
        ax: Matplotlib axes to draw on. Default: those of a new figure.
        kind: "calibration" draws `Study.calibration`. "curves" draws `Study.curves`, on two new
            axes. "trend" draws `trend`.

    Returns:
        The Matplotlib figure. A notebook shows it, and its `savefig` writes it to a file.
    """
    quantity = Quantity.of(locals())
    if kind not in KINDS:
        raise FewlabelsError(f"{kind!r} is not a kind of plot. Choose from: {', '.join(KINDS)}.")
    if (kind == "trend") == isinstance(study, Study | str | os.PathLike) or (
        kind == "trend" and baseline
    ):
        raise FewlabelsError(
            'kind="trend" takes a list of studies, and no baseline. Other kinds take one study.'
        )
    if kind == "trend":
        return plot_trend(trends_of(study, quantity)[0], ax)
    if kind != "convergence" and (metric or baseline or (ax and kind == "curves")):
        raise FewlabelsError(
            f'kind="{kind}" is about one model\'s score. It takes no metric or baseline, and '
            '"curves" no ax.'
        )
    with opened(cast(OneStudy, study)) as file:
        snapshot = file.snapshot()
        if kind == "calibration":
            return plot_calibration(calibration_table(snapshot, quantity, USUAL_BINS), ax)
        if kind == "curves":
            return plot_curves(curve_table(snapshot, quantity, None))
        name, points = metric_of(snapshot, quantity).name, convergence(snapshot, quantity)
    return plot_convergence(points, f"difference in {name}" if baseline else name, ax)
