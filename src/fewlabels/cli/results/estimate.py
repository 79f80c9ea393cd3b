"""The estimate command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import fewlabels as fl
from fewlabels.cli.options import (
    Json,
    StudyFile,
    call,
    flags_of,
    listed,
)
from fewlabels.cli.output import print_estimates, print_json, say
from fewlabels.cli.results.decisions import print_slices

if TYPE_CHECKING:
    from fewlabels.snapshot.snapshot import Snapshot

Flags = dict[str, Any]
_FOR_ONE_QUESTION = ("question", "metric", "model", "pos_label")


@flags_of("Study.estimate", "Study.estimate_by", without=["column", "baseline"])
def estimate(
    study: StudyFile,
    metric: Annotated[
        list[str] | None, Option(help="One or several. Default: the study's, and the usual ones.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(help="Each slice of this column. Several are crossed.")
    ] = None,
    per_class: Annotated[bool, Option("--per-class", help="Each class against the rest.")] = False,
    confusion_matrix: Annotated[
        bool, Option("--confusion-matrix", help="The share of the pool in each cell.")
    ] = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Say how good the model is, with intervals."""
    if (by is not None) + per_class + confusion_matrix + (flags["estimator"] != "default") > 1:
        raise fl.FewlabelsError(
            "Give only one of --by, --per-class, --confusion-matrix and --estimator."
        )
    if "ceiling" in flags and per_class:
        raise fl.FewlabelsError("--per-class takes no --ceiling. Leave it out.")
    if "threshold" in flags and (per_class or confusion_matrix):
        raise fl.FewlabelsError("--threshold is for one class and its metrics. Leave it out.")
    if by is None and ("bins" in flags or flags["worst_first"]):
        raise fl.FewlabelsError(
            "--bins and --worst-first are for the slices of --by. Give that too."
        )
    flags |= {"metric": listed(metric), "column": (by := listed(by)), "json": json}
    from fewlabels.snapshot.candidates import is_about_ranking

    opened = fl.load_study(study)
    if confusion_matrix or per_class:
        (_print_confusion if confusion_matrix else _print_classes)(opened, flags)
        return
    asked = _asked(opened, flags)
    if by is not None:
        print_slices(by, [call(opened.estimate_by, one) for one in asked], json)
    else:
        print_estimates([result for one in asked for result in _estimates(opened, one)], json)
        if not (json or "model" in flags) and is_about_ranking(_snapshot(opened, flags)):
            say("\n`fewlabels leaderboard` ranks them all, and `fewlabels best` names one.")


def _snapshot(study: fl.Study, flags: Flags) -> Snapshot:
    from fewlabels.study.study import snapshot_of

    return snapshot_of(study, flags.get("question"))


def _asked(study: fl.Study, flags: Flags) -> list[Flags]:
    """The flags for each metric. Unless they say otherwise, each question's own are wanted."""
    from fewlabels.analysis.estimates import usual_metrics
    from fewlabels.metrics.registry import by_metric
    from fewlabels.snapshot.passing import can_pass

    if study.questions[1:] and not any(map(flags.get, _FOR_ONE_QUESTION)):
        snapshots = [_snapshot(study, {"question": name}) for name in study.questions]
        each = [
            by_metric(s.settings.metrics, flags | {"question": s.settings.question})
            for s in snapshots
        ]
        together = by_metric(["all_pass"], flags) * can_pass(snapshots)
        return [*(one for some in each for one in some), *together]
    snapshot, own_only = _snapshot(study, flags), flags["column"] or flags.get("ceiling")
    usual = snapshot.settings.metrics if own_only else usual_metrics(snapshot)
    if "threshold" in flags:
        usual = ("precision", "recall", "f1")
    return by_metric(flags["metric"] or usual, flags)


def _estimates(study: fl.Study, flags: Flags) -> list[fl.Estimate]:
    settings = _snapshot(study, flags).settings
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

    snapshot = _snapshot(study, flags)
    asked = by_metric(flags["metric"] or usual_class_metrics(snapshot), flags)
    columns = [call(study.estimate_per_class, one) for one in asked]
    if flags["json"]:
        print_json([one for column in columns for one in column])
    else:
        names = list(map(str, snapshot.label_type.offered))
        print_side_by_side("class", names, columns, labels_by_class(snapshot).tolist())
