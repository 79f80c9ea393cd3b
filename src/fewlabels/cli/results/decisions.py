"""Commands that turn estimates into decisions."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Argument, Exit, Option

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.output import print_estimates, print_json, print_result, print_table, say

EXIT_CODES = {"pass": 0, "undecided": 3, "fail": 4}

Bins = Annotated[
    str | None, Option(help="With --by: the most slices, or edges between commas (30,50,65).")
]
Baseline = Annotated[
    str | None, Option(help="Make it about the newest model (or --model) minus this one.")
]
By = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Each slice of this column. Repeat it to cross several."),
]
Slices = Annotated[
    list[str] | None, Option(help="One slice of --by, or two for the first minus the second.")
]

WorstFirst = Annotated[bool, Option("--worst-first", help="With --by: sort the slices.")]


def print_slices(by: list[str], found: list[fl.Results[fl.Estimate]], as_json: bool) -> None:
    """Each metric's estimates of the same slices, in the order of the first's."""
    from fewlabels.cli.tables import print_side_by_side

    if as_json:
        print_json([one for estimates in found for one in estimates])
        return
    names = [str(one.slice) for one in found[0]]
    columns = [sorted(own, key=lambda one: names.index(str(one.slice))) for own in found]
    print_side_by_side(" / ".join(by), names, columns, [one.n_labels for one in found[0]])


def parse_bins(text: str | None, by: Any, worst_first: bool = False) -> int | list[float] | None:
    if worst_first and by is None:
        raise fl.FewlabelsError("--worst-first sorts the slices of --by. Give that too.")
    if text is None:
        return None
    if by is None:
        raise fl.FewlabelsError("--bins cuts the column of --by. Give that too.")
    return int(text) if text.strip().isdecimal() else options.numbers([text], "--bins")


@options.taking(options.of_a_metric, options.of_a_result)
def check(
    study: options.StudyFile,
    at_least: Annotated[float | None, Option(help="The lowest value that passes.")] = None,
    at_most: Annotated[float | None, Option(help="The highest value that passes.")] = None,
    metric: options.Metric = None,
    model: options.Model = None,
    baseline: Baseline = None,
    by: By = None,
    slices: Slices = None,
    bins: Bins = None,
    leave_out_cant_tell: options.LeaveOutCantTell = False,
    confidence_level: Annotated[
        float, Option(help="At 0.95, at most 5% of studies pass wrongly, and 5% fail wrongly.")
    ] = 0.95,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Say whether the model meets a limit. Safe to run after every batch.

    Exits with 0 for pass, 3 for undecided and 4 for fail.
    """
    edges = parse_bins(bins, by)
    result = options.call(fl.load_study(study).check, locals() | flags, by=by, bins=edges)
    _print_with_slices(result, json)
    raise Exit(EXIT_CODES[result.verdict])


@options.taking(options.of_a_pool)
def add_model(
    study: options.StudyFile,
    source: Annotated[
        str | None,
        Argument(
            metavar="[FILE]",
            help="Ids and predictions for the whole pool. Leave it out for a column of the study.",
        ),
    ] = None,
    prediction: Annotated[str, Option(help="The column of predictions.")] = "prediction",
    name: Annotated[
        str | None, Option(help="What to call the model. Default: the column's or the file's name.")
    ] = None,
    score: Annotated[str | None, Option(help="The column of this model's scores.")] = None,
    score_kind: options.ScoreKind = None,
    id: Annotated[str | None, Option(help="The file's id column. Default: as in the pool.")] = None,
    new_class: options.NewClass = None,
    aim_at_difference: Annotated[
        bool, Option("--aim-at-difference", help="Spend further labels on the difference.")
    ] = False,
    json: options.Json = False,
    question: options.Question = None,
    **flags: Any,
) -> None:
    """Add a model, to be evaluated on the labels that the study already has."""
    added = options.call(fl.load_study(study).add_model, locals() | flags)
    if json:
        print_json({"model": added})
    else:
        from fewlabels.values.arguments import shell_words

        say(f'Added the model "{added}".\nNext: fewlabels compare {shell_words(str(study))}')


@options.taking(options.of_a_metric, options.of_a_result)
def compare(
    study: options.StudyFile,
    metric: Annotated[
        list[str] | None, Option(help="Repeat for more. Default: the study's.")
    ] = None,
    model: Annotated[str | None, Option(help="Default: the newest model.")] = None,
    baseline: Annotated[
        str | None, Option(help="The model that is subtracted. Default: the first.")
    ] = None,
    by: By = None,
    bins: Bins = None,
    slices: Slices = None,
    worst_first: WorstFirst = False,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Give one model's or slice's metric minus another's, with the interval of that difference."""
    from fewlabels.metrics.registry import by_metric

    opened, edges = fl.load_study(study), parse_bins(bins, by, worst_first)
    flags = locals() | flags | {"ignore": options.listed(flags["ignore"])}
    names = options.listed(metric) or opened.status(question=flags["question"]).metrics
    found: list[Any] = [
        options.call(opened.compare, one, by=by, bins=edges) for one in by_metric(names, flags)
    ]
    if by is not None and slices is None:
        print_slices(by, found, json)
    else:
        print_estimates(found, json)


@options.taking(options.of_a_metric, options.of_a_result)
def forecast(
    study: options.StudyFile,
    margin: Annotated[
        float | None, Option(help="Half the width of the interval that you want.")
    ] = None,
    within: options.Within = None,
    metric: options.Metric = None,
    model: options.Model = None,
    baseline: Baseline = None,
    by: By = None,
    slices: Slices = None,
    bins: Bins = None,
    label_cost: Annotated[
        float | None, Option(help="The price of a label, or of one unit of the --cost column.")
    ] = None,
    judge_cost: Annotated[
        float | None, Option(help="The price of a verdict, for the cheapest mix of the two.")
    ] = None,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Say how many more labels a narrower interval will take, or naming the best."""
    edges = parse_bins(bins, by)
    result = options.call(fl.load_study(study).forecast, locals() | flags, by=by, bins=edges)
    _print_with_slices(result, json)


def _print_with_slices(result: fl.Check | fl.Forecast, as_json: bool) -> None:
    from fewlabels.results import cells_of

    if result.slices and not as_json:
        same = ("metric", "must be", "margin")
        print_table(
            [{n: x for n, x in cells_of(s).items() if n not in same} for s in result.slices]
        )
        say()
    print_result(result, as_json)


@options.taking(options.of_a_metric, options.of_a_result)
def disparity(
    study: options.StudyFile,
    by: Annotated[
        list[str], Option(metavar="COLUMN", help="The column to slice. Repeat it to cross several.")
    ],
    metric: options.Metric = None,
    ratio: Annotated[bool, Option("--ratio", help="The lowest over the highest instead.")] = False,
    bins: Bins = None,
    model: options.Model = None,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Give the largest gap between slices, with an interval that allows for picking them."""
    opened, edges = fl.load_study(study), parse_bins(bins, by)
    print_result(options.call(opened.disparity, locals() | flags, by=by, bins=edges), json)
