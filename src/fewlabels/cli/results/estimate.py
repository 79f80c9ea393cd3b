"""The estimate command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Option

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.output import print_estimates, print_json
from fewlabels.cli.results.decisions import Bins, WorstFirst, parse_bins, print_slices

if TYPE_CHECKING:
    from fewlabels.snapshot.snapshot import Snapshot


def estimate(
    study: options.StudyFile,
    metric: Annotated[
        list[str] | None, Option(help="Repeat for more. Default: the study's, and the usual ones.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Each slice of this column by itself.")
    ] = None,
    bins: Bins = None,
    worst_first: WorstFirst = False,
    per_class: Annotated[bool, Option("--per-class", help="Each class against the rest.")] = False,
    confusion_matrix: Annotated[
        bool, Option("--confusion-matrix", help="The share of the pool in each cell.")
    ] = False,
    pos_label: options.PosLabel = None,
    beta: options.Beta = None,
    k: options.K = None,
    at_precision: options.AtPrecision = None,
    ceiling: options.Ceiling = None,
    model: options.Model = None,
    confidence_level: options.ConfidenceLevel = 0.95,
    estimator: Annotated[
        str, Option(help="\"published\" uses the paper's or the survey textbook's formula.")
    ] = "default",
    json: options.Json = False,
) -> None:
    """Say how good the model is, with intervals."""
    from fewlabels.analysis.estimates import usual_class_metrics, usual_metrics
    from fewlabels.cli import tables
    from fewlabels.metrics.registry import options_by_metric
    from fewlabels.study.study import snapshot_of

    opened, metrics = fl.load_study(study), options.listed(metric)
    if (by is not None) + per_class + confusion_matrix + (estimator != "default") > 1:
        raise fl.FewlabelsError(
            "Give only one of --by, --per-class, --confusion-matrix and --estimator."
        )
    edges, snapshot = parse_bins(bins, by, worst_first), snapshot_of(opened)
    settings = snapshot.settings
    if confusion_matrix:
        cells = opened.confusion_matrix(model=model, confidence_level=confidence_level).to_pylist()
        if json:
            print_json(cells)
        else:
            tables.print_confusion(cells, len(snapshot.label_type.offered), confidence_level)
        return
    usual = usual_class_metrics if per_class else usual_metrics
    if ceiling is not None and per_class:
        raise fl.FewlabelsError("--per-class takes no --ceiling. Leave it out.")
    names = metrics or (settings.metrics if by or ceiling else usual(snapshot))
    shared: dict[str, Any] = {"beta": beta, "model": model, "confidence_level": confidence_level}
    shared |= {} if ceiling is None else {"ceiling": ceiling}
    asked = [
        (name, shared | own)
        for name, own in zip(
            names, options_by_metric(names, k=k, at_precision=at_precision), strict=True
        )
    ]
    if per_class:
        _print_classes(
            snapshot, [opened.estimate_per_class(name, **own) for name, own in asked], json
        )
    elif by is not None:
        slicing: dict[str, Any] = {
            "bins": edges,
            "worst_first": worst_first,
            "pos_label": pos_label,
        }
        print_slices(
            by, [opened.estimate_by(by, name, **slicing, **own) for name, own in asked], json
        )
    else:
        is_plain = pos_label is None and ceiling is None and estimator == "default"
        results = []
        for name, own in asked:
            if settings.aim_per_class and is_plain and name == settings.metrics[0]:
                results += opened.estimate_per_class(name, **own)
            else:
                results.append(
                    opened.estimate(
                        name, **own, pos_label=pos_label, estimator=cast(Any, estimator)
                    )
                )
        print_estimates(results, json)


def _print_classes(snapshot: Snapshot, columns: list[list[fl.Estimate]], as_json: bool) -> None:
    from fewlabels.analysis.classes import labels_by_class
    from fewlabels.cli.tables import print_side_by_side

    if as_json:
        print_json([one for column in columns for one in column])
    else:
        names = list(map(str, snapshot.label_type.offered))
        print_side_by_side("class", names, columns, labels_by_class(snapshot).tolist())
