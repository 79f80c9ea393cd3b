"""Results as figures, all in one style. They leave pyplot's state alone."""

from __future__ import annotations

import io
import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from matplotlib.ticker import MaxNLocator

from fewlabels.analysis.convergence import Point
from fewlabels.analysis.trend import Trend
from fewlabels.records import Floats
from fewlabels.results import Estimate, briefs

BLUE, ORANGE, GREEN, GREY = "#1f5fa8", "#c25e00", "#1d7a5a", "#5c6673"
NOTE_LETTERS, NOTE_INCHES = 120, 0.14  # of a line
_THRESHOLD_LINES = {"precision": (BLUE, "--"), "recall": (ORANGE, ":"), "f1": (GREEN, "-")}
_UNIT = (-0.02, 1.02)
MOST_TICKS, LONGEST_TICK = 14, 20


class _NotebookFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()


def _new_axes(n: int = 1) -> list[Axes]:
    """Side by side, in a new figure."""
    figure = _NotebookFigure(figsize=(7.6, 3.1), layout="constrained")
    for place in range(1, n + 1):
        ax = figure.add_subplot(1, n, place)
        ax.spines[["top", "right", "left"]].set_visible(False)
        ax.spines["bottom"].set_color(GREY)
        ax.tick_params(colors=GREY, labelsize=9, left=False)
        ax.grid(axis="y", color="#e3e7ec")
        ax.set_axisbelow(True)
    return figure.axes


def _fonts_for(text: str) -> list[str]:
    """The usual font, and installed ones for the letters that it lacks."""
    families, lacking = [], set(map(ord, text))
    usual = fontManager.findfont("sans")
    for font in sorted(fontManager.ttflist, key=lambda font: (font.fname != usual, font.name)):
        if not lacking:
            break
        if "Last Resort" not in font.name and (
            has := lacking & get_font(font.fname).get_charmap().keys()
        ):
            families.append(font.name)
            lacking -= has
    return [*families, "sans-serif"]


def _legend(ax: Axes) -> None:
    style: dict[str, Any] = {"frameon": False, "borderaxespad": 0, "fontsize": 9}
    style |= {"handlelength": 1.3, "handletextpad": 0.4, "columnspacing": 0.9}
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, **style)


def _write_notes(ax: Axes, notes: Iterable[str]) -> None:
    """Under the axes. A figure is passed on without the table that it was drawn from."""
    lines = [line for note in notes for line in textwrap.wrap(note, NOTE_LETTERS)]
    if not lines:
        return
    style: dict[str, Any] = {"fontsize": 8, "color": GREY, "parse_math": False, "ha": "left"}
    if isinstance(figure := ax.figure, _NotebookFigure):
        figure.set_figheight(figure.get_figheight() + NOTE_INCHES * len(lines))
        figure.supxlabel("\n".join(lines), x=0.01, **style)
    else:
        style |= {"xycoords": (ax.transAxes, ax.xaxis.label), "textcoords": "offset points"}
        ax.annotate("\n".join(lines), (0, 0), (0, -4), va="top", **style)


def _ends(estimates: Iterable[Estimate]) -> Floats:
    return np.reshape([(one.value, one.low, one.high) for one in estimates], (-1, 3)).T


def _with_ends(table: pa.Table, name: str) -> Floats:
    return np.stack([table[name + end].to_numpy() for end in ("", "_low", "_high")])


def _falling(table: pa.Table, name: str) -> Floats:
    """A rate that cannot rise with the threshold, though its estimates, made one by one, may."""
    lines = _with_ends(table, name)
    for line in lines:
        known = np.isfinite(line)
        sums, places = np.append(0, np.cumsum(line[known])), np.arange(known.sum() + 1)
        # Isotonic regression by its min-max formula: over sooner than SciPy's is imported.
        line[known] = [
            ((sums[i:] - sums[:i, None]) / (places[i:] - places[:i, None])).max(1).min()
            for i in places[1:]
        ]
    return lines


def _noted(ax: Axes, table: pa.Table, with_notes: bool) -> Figure:
    cells = table["note"].to_pylist() if with_notes else []
    found = Counter(line for cell in cells for line in cell.splitlines())
    _write_notes(
        ax,
        (
            text if n == len(cells) else f"{n} of {len(cells)} points: {text}"
            for text, n in found.items()
        ),
    )
    return cast(Figure, ax.figure)


def plot_thresholds(table: pa.Table, with_notes: bool = True) -> Figure:
    """`Study.thresholds` as three lines, each with its band."""
    ax, cuts = _new_axes()[0], table["threshold"].to_numpy()
    for name, (color, dashes) in _THRESHOLD_LINES.items():
        value, low, high = _with_ends(table, name)
        ax.plot(cuts, value, dashes, color=color, marker="o", markersize=2.5, label=name)
        ax.fill_between(cuts, low, high, color=color, alpha=0.12, linewidth=0)
        if len(cuts) == 1:
            ax.vlines(cuts, low, high, color=color, alpha=0.4)
    ax.set(xlabel="Threshold on the score", ylim=_UNIT)
    _legend(ax)
    return _noted(ax, table, with_notes)


def plot_curves(table: pa.Table, with_notes: bool = True) -> Figure:
    """`Study.curves`. A band joins the corners of each threshold's two intervals."""
    roc, precision_recall = _new_axes(2)
    recall = _falling(table, "recall")
    false_alarms = np.pad(_falling(table, "false_positive_rate"), [(0, 0), (0, 1)])
    roc.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    _curve(roc, false_alarms[[0, 2, 1]], np.pad(recall, [(0, 0), (0, 1)]))
    roc.set(xlabel="False positive rate", ylabel="Recall")
    _curve(precision_recall, recall, _with_ends(table, "precision"))
    precision_recall.set(xlabel="Recall", ylabel="Precision")
    return _noted(roc, table, with_notes)


def _curve(ax: Axes, x: Floats, y: Floats) -> None:
    """Each has the curve, the band's lower edge and its upper edge."""
    x, y = (values[:, np.isfinite(x + y).all(0)] for values in (x, y))
    ax.plot(x[0], y[0], color=BLUE, marker="o", markersize=2.5)
    outline = (np.append(values[1], values[2, ::-1]) for values in (x, y))
    ax.fill(*outline, color=BLUE, alpha=0.16, linewidth=0)
    ax.set(xlim=_UNIT, ylim=_UNIT)


def plot_calibration(table: pa.Table, ax: Axes | None = None, with_notes: bool = True) -> Figure:
    """`Study.calibration`, beside the diagonal on which a calibrated model lies."""
    ax = ax or _new_axes()[0]
    predicted, observed, low, high = (
        table[name].to_numpy() for name in ("predicted", "observed", "low", "high")
    )
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1, label="Calibrated")
    ax.plot(predicted, observed, "o", color=BLUE, markersize=4, label="Estimate")
    ax.vlines(predicted, low, high, color=BLUE, alpha=0.35, linewidth=4, label="Interval")
    ax.set(xlabel="The model's probability", ylabel="How often it comes true")
    ax.set(xlim=_UNIT, ylim=_UNIT)
    _legend(ax)
    return _noted(ax, table, with_notes)


def plot_convergence(
    points: Sequence[Point], name: str, ax: Axes | None = None, with_notes: bool = True
) -> Figure:
    ax = ax or _new_axes()[0]
    counts = [count for count, _ in points]
    values, lows, highs = _ends(estimate for _, estimate in points)
    ax.set(xlabel="Drawn rows answered", ylabel=name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if np.isfinite(values).any():
        interval = f"{100 * points[-1][1].confidence_level:g}% interval"
        ax.plot(counts, values, color=BLUE, marker="o", markersize=3, label="Estimate")
        ax.fill_between(counts, lows, highs, color=BLUE, alpha=0.16, linewidth=0, label=interval)
        ax.vlines(counts[-1], lows[-1], highs[-1], color=BLUE)
        ax.set_xlim(0, 1.03 * counts[-1])
        _legend(ax)
        _write_notes(ax, briefs(points[-1][1]) if with_notes else ())
    else:
        reason = points[-1][1].notes[0] if points else "No drawn row has an answer yet."
        ax.text(0.5, 0.5, reason, ha="center", color=GREY, transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
    return cast(Figure, ax.figure)


def plot_trend(trend: Trend, ax: Axes | None = None, with_notes: bool = True) -> Figure:
    """A guess from seed labels has no interval, and is left out."""
    ax, periods = ax or _new_axes()[0], trend.periods
    values, lows, highs = _ends(one.estimate for one in periods)
    values[np.isnan(lows)] = np.nan
    places = np.arange(len(periods))
    interval = f"{100 * trend.confidence_level:g}% interval"
    ax.plot(places, values, color=BLUE, marker="o", markersize=4, linewidth=1, label="Estimate")
    ax.vlines(places, lows, highs, color=BLUE, alpha=0.3, linewidth=5, label=interval)
    moved = [i for i, one in enumerate(periods) if one.change and one.change.is_beyond_chance]
    for index in moved:
        step, label = slice(index - 1, index + 1), "Beyond chance" * (index == moved[0])
        ax.plot(places[step], values[step], color=ORANGE, linewidth=2, label=label)
    ticks = places[:: -math.ceil(len(places) / MOST_TICKS)]
    names = [periods[index].name for index in ticks]
    names = [name if len(name) <= LONGEST_TICK else f"…{name[-LONGEST_TICK:]}" for name in names]
    is_crowded = max(map(len, names)) * len(names) > 36
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if is_crowded else {}
    ax.set_xticks(ticks, names, parse_math=False, family=_fonts_for("".join(names)), **slant)
    ax.set_xlim(-0.5, len(places) - 0.5)
    ax.set_ylabel(periods[-1].estimate.metric, parse_math=False)
    _legend(ax)
    _write_notes(ax, briefs(*(one.estimate for one in periods)) if with_notes else ())
    return cast(Figure, ax.figure)
