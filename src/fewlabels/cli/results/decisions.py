"""Commands that turn estimates into decisions."""

from __future__ import annotations

from typing import Any

from typer import Exit

import fewlabels as fl
from fewlabels.cli.options import (
    Json,
    Metrics,
    StudyFile,
    call,
    flags_of,
    listed,
)
from fewlabels.cli.output import print_estimates, print_json, print_result, print_table, say

EXIT_CODES = {"pass": 0, "undecided": 3, "fail": 4}


def print_slices(by: list[str], found: list[fl.Results[fl.Estimate]], as_json: bool) -> None:
    """Each metric's estimates of the same slices, in the order of the first's."""
    from fewlabels.cli.tables import print_side_by_side

    if as_json:
        print_json([one for estimates in found for one in estimates])
        return
    names = [str(one.slice) for one in found[0]]
    columns = [sorted(own, key=lambda one: names.index(str(one.slice))) for own in found]
    print_side_by_side(" / ".join(by), names, columns, [one.n_labels for one in found[0]])


@flags_of(
    "Study.check",
    metric="Default: the study's first metric.",
    by="Check every slice of this column, allowing for their number. Several are crossed. The "
    "verdict is the worst slice's.",
)
def check(study: StudyFile, json: Json = False, **flags: Any) -> None:
    """Say whether the model meets a limit. Safe to run after every batch.

    Exits with 0 for pass, 3 for undecided and 4 for fail.
    """
    result = fl.load_study(study).check(**flags)
    _print_with_slices(result, json)
    raise Exit(EXIT_CODES[result.verdict])


@flags_of(
    "Study.compare",
    model="Default: the newest model.",
    baseline="The model that is subtracted. Default: the first.",
)
def compare(study: StudyFile, metric: Metrics = None, json: Json = False, **flags: Any) -> None:
    """Give one model's or slice's metric minus another's, with the interval of that difference."""
    from fewlabels.metrics.registry import by_metric

    opened = fl.load_study(study)
    names = listed(metric) or call(opened.status, flags).metrics
    found: list[Any] = [call(opened.compare, one) for one in by_metric(names, flags)]
    if "by" in flags and "slices" not in flags:
        print_slices(flags["by"], found, json)
    else:
        print_estimates(found, json)


@flags_of(
    "Study.forecast",
    margin="Half the width of the interval that you want.",
    label_cost="The price of a label, or of one unit of the --cost column.",
    judge_cost="The price of a verdict, for the cheapest mix of the two.",
)
def forecast(study: StudyFile, json: Json = False, **flags: Any) -> None:
    """Say how many more labels a narrower interval will take, or naming the best."""
    _print_with_slices(fl.load_study(study).forecast(**flags), json)


def _print_with_slices(result: fl.Check | fl.Forecast, as_json: bool) -> None:
    from fewlabels.results import cells_of

    if result.slices and not as_json:
        same = ("metric", "must be", "margin")
        print_table(
            [{n: x for n, x in cells_of(s).items() if n not in same} for s in result.slices]
        )
        say()
    print_result(result, as_json)


@flags_of("Study.disparity", ratio="The lowest over the highest instead.")
def disparity(study: StudyFile, json: Json = False, **flags: Any) -> None:
    """Give the largest gap between slices, with an interval that allows for picking them."""
    print_result(fl.load_study(study).disparity(**flags), json)
