"""The estimate command."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Option

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.options import call
from fewlabels.cli.output import print_estimates, print_json, say
from fewlabels.cli.results.decisions import Bins, By, WorstFirst, parse_bins, print_slices

Flags = dict[str, Any]
_FOR_ONE_QUESTION = ("question", "metric", "model", "pos_label")


@options.taking(options.of_a_metric, options.of_a_result)
def estimate(
    study: options.StudyFile,
    metric: Annotated[
        list[str] | None, Option(help="Repeat for more. Default: the study's, and the usual ones.")
    ] = None,
    by: By = None,
    bins: Bins = None,
    worst_first: WorstFirst = False,
    per_class: Annotated[bool, Option("--per-class", help="Each class against the rest.")] = False,
    confusion_matrix: Annotated[
        bool, Option("--confusion-matrix", help="The share of the pool in each cell.")
    ] = False,
    model: options.Model = None,
    estimator: Annotated[
        str, Option(help="\"published\" uses the paper's or the survey textbook's formula.")
    ] = "default",
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Say how good the model is, with intervals."""
    flags = locals() | flags | {"ignore": options.listed(flags["ignore"])}
    if (by is not None) + per_class + confusion_matrix + (estimator != "default") > 1:
        raise fl.FewlabelsError(
            "Give only one of --by, --per-class, --confusion-matrix and --estimator."
        )
    if flags["ceiling"] is not None and per_class:
        raise fl.FewlabelsError("--per-class takes no --ceiling. Leave it out.")
    if flags["threshold"] is not None and (per_class or confusion_matrix):
        raise fl.FewlabelsError("--threshold is for one class and its metrics. Leave it out.")
    flags |= {"metric": options.listed(metric), "bins": parse_bins(bins, by, worst_first)}
    from fewlabels.snapshot.candidates import is_about_ranking
    from fewlabels.study.study import snapshot_of

    opened = fl.load_study(study)
    if confusion_matrix or per_class:
        (_print_confusion if confusion_matrix else _print_classes)(opened, flags)
        return
    asked = _asked(opened, flags)
    if by is not None:
        found = [call(opened.estimate_by, one, column=by, bins=flags["bins"]) for one in asked]
        print_slices(by, found, json)
    else:
        print_estimates([result for one in asked for result in _estimates(opened, one)], json)
        if not (json or model) and is_about_ranking(snapshot_of(opened, flags["question"])):
            say("\n`fewlabels leaderboard` ranks them all, and `fewlabels best` names one.")


def _asked(study: fl.Study, flags: Flags) -> list[Flags]:
    """The flags for each metric. Unless they say otherwise, each question's own are wanted."""
    from fewlabels.analysis.estimates import usual_metrics
    from fewlabels.metrics.registry import by_metric
    from fewlabels.snapshot.passing import can_pass
    from fewlabels.study.study import snapshot_of

    if study.questions[1:] and not any(flags[name] for name in _FOR_ONE_QUESTION):
        snapshots = [snapshot_of(study, name) for name in study.questions]
        each = [
            by_metric(s.settings.metrics, flags | {"question": s.settings.question})
            for s in snapshots
        ]
        together = by_metric(["all_pass"], flags) * can_pass(snapshots)
        return [*(one for some in each for one in some), *together]
    snapshot = snapshot_of(study, flags["question"])
    usual = (
        snapshot.settings.metrics if flags["by"] or flags["ceiling"] else usual_metrics(snapshot)
    )
    if flags["threshold"] is not None:
        usual = ("precision", "recall", "f1")
    return by_metric(flags["metric"] or usual, flags)


def _estimates(study: fl.Study, flags: Flags) -> list[fl.Estimate]:
    from fewlabels.study.study import snapshot_of

    settings = snapshot_of(study, flags["question"]).settings
    is_plain = flags["estimator"] == "default" and all(
        flags.get(name) is None for name in ("pos_label", "ceiling", "threshold")
    )
    if settings.aim_per_class and is_plain and flags["metric"] == settings.metrics[0]:
        return call(study.estimate_per_class, flags)
    return [call(study.estimate, flags)]


def _print_confusion(study: fl.Study, flags: Flags) -> None:
    from fewlabels.cli.tables import print_confusion

    cells = call(study.confusion_matrix, flags).to_pylist()
    if flags["json"]:
        print_json(cells)
    else:
        print_confusion(cells, len(call(study.status, flags).classes), flags["confidence_level"])


def _print_classes(study: fl.Study, flags: Flags) -> None:
    from fewlabels.analysis.classes import labels_by_class
    from fewlabels.analysis.estimates import usual_class_metrics
    from fewlabels.cli.tables import print_side_by_side
    from fewlabels.metrics.registry import by_metric
    from fewlabels.study.study import snapshot_of

    snapshot = snapshot_of(study, flags["question"])
    asked = by_metric(flags["metric"] or usual_class_metrics(snapshot), flags)
    columns = [call(study.estimate_per_class, one) for one in asked]
    if flags["json"]:
        print_json([one for column in columns for one in column])
    else:
        names = list(map(str, snapshot.label_type.offered))
        print_side_by_side("class", names, columns, labels_by_class(snapshot).tolist())
