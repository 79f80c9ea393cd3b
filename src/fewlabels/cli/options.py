"""Arguments and options that several commands share."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from fewlabels.errors import FewlabelsError

T = TypeVar("T")

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="The study file.")]
Pool = Annotated[
    str, Argument(metavar="POOL", help="A file, folder, glob, URI, database or index.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Metric = Annotated[str | None, Option(help="Default: the study's first metric.")]
PosLabel = Annotated[str | None, Option(help="The positive class.")]
Beta = Annotated[float | None, Option(help="For fbeta.")]
K = Annotated[
    int | None,
    Option(help="For top_k_accuracy and rankings; with precision, the k highest-scored rows."),
]
AtPrecision = Annotated[
    float | None,
    Option(help="With recall: the highest that any threshold gives at this precision."),
]
Ignore = Annotated[
    list[str] | None, Option(help="For texts: case, punctuation or both. Default: the study's.")
]
Question = Annotated[str | None, Option(help="Which one, in a study with several questions.")]
LeaveOutCantTell = Annotated[
    bool,
    Option(
        "--leave-out-cant-tell",
        help='Give the verdict on the rows that can be labeled. Default: "can\'t tell" counts at '
        "its worst.",
    ),
]
Model = Annotated[str | None, Option(help="The model's prediction column. Default: the first.")]
ConfidenceLevel = Annotated[float, Option(help="How often the interval holds the true value.")]
NewClass = Annotated[list[str] | None, Option(help="A class to add to the study first.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Bring back answers that have since been corrected.")
]
Decimal = Annotated[
    str | None, Option(help='"." or ",": the decimal mark, if a file leaves it unclear.')
]
Encoding = Annotated[
    str | None, Option(help="The encoding of text files not in UTF-8, such as cp1251.")
]
Rows = Annotated[
    str | None, Option(metavar="PATH", help="For a JSON file: the list that holds the rows.")
]
Synonyms = Annotated[
    list[str] | None,
    Option(metavar="VALUE=LABEL", help="What another value means, as in 1=a,2=b,1.5=tie."),
]
Scheduler = Annotated[str | None, Option(help="A Dask scheduler's address. Default: threads.")]

Id = Annotated[str | None, Option(help='The id column. Default: "id", or the row\'s position.')]
ScoreKind = Annotated[
    str | None, Option(help="probability, confidence or margin. Default: inferred.")
]
Within = Annotated[
    float | None,
    Option(help="How far behind the best a choice may be. Default: the study's, or else 0."),
]
LowerIsBetter = Annotated[
    bool | None, Option("--lower-is-better/--higher-is-better", help="Which mean is the best.")
]


def of_a_metric(
    pos_label: PosLabel = None,
    beta: Beta = None,
    k: K = None,
    at_precision: AtPrecision = None,
    threshold: Annotated[
        float | None, Option(help="As if the positive class were predicted from this score up.")
    ] = None,
    ceiling: Annotated[
        float | None, Option(help="The largest error or loss that one row can have, if known.")
    ] = None,
    ignore: Ignore = None,
) -> None: ...


def of_a_result(confidence_level: ConfidenceLevel = 0.95, question: Question = None) -> None: ...


def of_a_pool(
    decimal: Decimal = None,
    encoding: Encoding = None,
    columns: Annotated[
        list[str] | None, Option(help="The columns' names, for a file with no header.")
    ] = None,
    query: Annotated[
        str | None, Option(help="For a database: a table's name, or a SELECT.")
    ] = None,
    rows: Rows = None,
) -> None: ...


def taking(*groups: Callable[..., None], without: Collection[str] = ()) -> Callable[[T], T]:
    """Gives a command the flags that these functions declare, after its own, as `**flags`."""

    def decorate(command: Any) -> Any:
        flags: dict[str, inspect.Parameter] = {}
        for function in (command, *groups):
            for name, flag in inspect.signature(function, eval_str=True).parameters.items():
                if name not in ("flags", *without):
                    flags.setdefault(name, flag)
        command.__signature__ = inspect.Signature(list(flags.values()))
        return command

    return decorate


def listed(values: list[str] | None) -> list[str] | None:
    """An option that may be repeated, or given once with commas (and quotes, as in CSV)."""
    import csv

    if values is None:
        return None
    return [name.strip() for row in csv.reader(values, skipinitialspace=True) for name in row]


def numbers(values: list[str], flag: str) -> list[float]:
    try:
        return [float(value) for value in listed(values) or () if value]
    except ValueError:
        raise FewlabelsError(
            f'{flag} takes numbers between commas, such as 0.3,0.5, not "{",".join(values)}".'
        ) from None


def call(function: Callable[..., T], flags: Mapping[str, Any], /, **own: Any) -> T:
    """Call a command's function with those of its `locals()` that it has an argument for.

    A flag has the name of its argument, but for the `_READERS`. One that was left out leaves the
    function's default. `own` arguments go as they are.
    """
    return function(
        **arguments_of(function, {n: x for n, x in flags.items() if n not in own}), **own
    )


def arguments_of(function: Callable[..., Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    taken, arguments = inspect.signature(function).parameters, {}
    for flag, value in flags.items():
        name, read = _READERS.get(flag, (flag, listed))
        if name in taken and value is not None:
            arguments[name] = read(value) if isinstance(value, list) else value
    return arguments


def _synonyms(pairs: list[str]) -> dict[str, str] | None:
    if unclear := [pair for pair in listed(pairs) or () if "=" not in pair]:
        raise FewlabelsError(f'--synonyms takes VALUE=LABEL, such as Y=yes, not "{unclear[0]}".')
    return {v: label for v, _, label in (p.rpartition("=") for p in listed(pairs) or ())} or None


def _method_options(pairs: list[str]) -> dict[str, Any]:
    import json

    options = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise FewlabelsError(f'--method-option takes NAME=VALUE, such as bits=4, not "{pair}".')
        try:
            options[name.strip()] = json.loads(text)
        except ValueError:
            options[name.strip()] = text
    return options


_READERS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "synonyms": ("synonyms", _synonyms),
    "method_option": ("method_options", _method_options),
    "new_class": ("new_classes", list),
}
