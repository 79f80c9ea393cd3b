"""The estimate command."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

from typer import Option

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.decisions import Bins, parse_bins
from fewlabels.cli.output import print_estimates, print_json, print_table


def estimate(
    study: options.StudyFile,
    metric: Annotated[
        list[str] | None, Option(help="Repeat for more. Default: the study's, and the usual ones.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Each slice of this column by itself.")
    ] = None,
    bins: Bins = None,
    per_class: Annotated[bool, Option("--per-class", help="Each class against the rest.")] = False,
    confusion_matrix: Annotated[
        bool, Option("--confusion-matrix", help="The share of the pool in each cell.")
    ] = False,
    pos_label: options.PosLabel = None,
    beta: options.Beta = None,
    k: options.K = None,
    at_precision: options.AtPrecision = None,
    model: options.Model = None,
    confidence_level: options.ConfidenceLevel = 0.95,
    estimator: Annotated[str, Option(help='"published" is the paper\'s formula.')] = "default",
    json: options.Json = False,
) -> None:
    """Say how good the model is, with intervals."""
    from fewlabels.analysis.estimates import usual_class_metrics, usual_metrics
    from fewlabels.metrics.registry import options_by_metric
    from fewlabels.study.study import snapshot_of

    opened, metrics = fl.load_study(study), options.listed(metric)
    if (by is not None) + per_class + confusion_matrix + (estimator != "default") > 1:
        raise fl.FewlabelsError(
            "Give only one of --by, --per-class, --confusion-matrix and --estimator."
        )
    edges = parse_bins(bins, by)
    if confusion_matrix:
        cells = opened.confusion_matrix(model=model, confidence_level=confidence_level)
        (print_json if json else print_table)(cells.to_pylist())
        return
    shared: dict[str, Any] = {"beta": beta, "model": model, "confidence_level": confidence_level}
    if per_class:
        names: Sequence[str] = metrics or usual_class_metrics(snapshot_of(opened))
    else:
        names = metrics or (opened.status().metrics if by else usual_metrics(snapshot_of(opened)))
    settings, results = snapshot_of(opened).settings, []
    is_plain = by is None and pos_label is None and estimator == "default"
    of_each_class = settings.metrics[:1] if settings.aim_per_class and is_plain else ()
    for name, own in zip(
        names, options_by_metric(names, k=k, at_precision=at_precision), strict=True
    ):
        if per_class or name in of_each_class:
            results += opened.estimate_per_class(name, **shared, **own)
        elif by is not None:
            results += opened.estimate_by(
                by, name, bins=edges, pos_label=pos_label, **shared, **own
            )
        else:
            own |= {"pos_label": pos_label, "estimator": estimator}
            results.append(opened.estimate(name, **shared, **own))
    print_estimates(results, json)
