"""A simulation's results as a figure."""

from __future__ import annotations

import pyarrow as pa
from matplotlib.figure import Figure

PANELS = {"rmse": "Root mean squared error", "label_saving": "Saving", "coverage": "Coverage"}


def plot_simulation(results: pa.Table, confidence_level: float) -> Figure:
    rows = results.to_pylist()
    metrics = list(dict.fromkeys(row["metric"] for row in rows))
    figure = Figure(figsize=(12, 3.5 * len(metrics)), layout="constrained")
    for metric, axes in zip(metrics, figure.subplots(len(metrics), 3, squeeze=False), strict=True):
        for axis, (column, title) in zip(axes, PANELS.items(), strict=True):
            for method in dict.fromkeys(row["method"] for row in rows):
                line = [row for row in rows if (row["metric"], row["method"]) == (metric, method)]
                axis.errorbar(
                    [row["budget"] for row in line],
                    [row[column] for row in line],
                    [row.get(f"{column}_std_error", 0) for row in line],
                    marker="o",
                    label=method,
                )
            axis.set(title=f"{title}: {metric}", xlabel="Labels")
        axes[0].legend()
        axes[2].axhline(confidence_level, color="grey", linestyle=":")
    return figure
