"""A command's flags, which are the arguments of the function that it calls."""

from __future__ import annotations

import csv
import inspect
import json
import re
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

import fewlabels as fl

T = TypeVar("T")
Command = Callable[..., None]

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="The study file.")]
Pool = Annotated[
    str, Argument(metavar="POOL", help="A file, folder, glob, URI, database or index.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Metrics = Annotated[list[str] | None, Option(help="One or several. Default: the study's.")]
Plot = Annotated[Path | None, Option(help="Also draw it: a PNG, SVG or PDF file.")]
TABLE_FILE = "A .csv, .tsv, .xlsx, .jsonl or .parquet file"
Output = Annotated[Path | None, Option("--output", "-o", help=f"{TABLE_FILE} to write.")]

# For an argument that its function's docstring leaves out, or explains by another function's.
_USUAL_HELP = {
    "metric": "Default: the study's first metric.",
    "pos_label": "The positive class.",
    "beta": 'For "fbeta".',
    "k": "For top_k_accuracy and rankings; with precision, the k highest-scored rows.",
    "at_precision": "With recall: the highest that any threshold gives at this precision.",
    "threshold": "As if the positive class were predicted from this score up.",
    "thresholds": "One or several, such as 0.3,0.5. Default: a grid over the scores.",
    "ceiling": "The largest error or loss that one row can have, if known.",
    "ignore": "For texts: case, punctuation or both. Default: the study's.",
    "model": "The model's prediction column. Default: the first.",
    "baseline": "Make it about the newest model (or --model) minus this one.",
    "by": "Each slice of this column. Several are crossed.",
    "slices": "One slice of --by, or two for the first minus the second.",
    "bins": "With --by: the most slices, or edges between commas (30,50,65).",
    "worst_first": "With --by: sort the slices.",
    "within": "How far behind the best a choice may be. Default: the study's, or else 0.",
    "lower_is_better": "Which mean is the best.",
    "leave_out_cant_tell": 'Go by the rows that can be labeled. Default: "can\'t tell" counts at '
    "its worst.",
    "confidence_level": "How often the interval holds the true value.",
    "question": "Which one, in a study with several questions.",
    "score_kind": "probability, confidence or margin. Default: inferred.",
    "decimal": '"." or ",": the decimal mark, if a file leaves it unclear.',
    "columns": "The columns' names, for a file with no header.",
    "query": "For a database: a table's name, or a SELECT.",
    "rows": "For a JSON file: the list that holds the rows.",
}
# For one that a command takes in another form than Python does.
_OWN_HELP = {
    "like": "An earlier study. Its set-up stands in for the options left out. Its labels help to "
    "choose rows and to correct the estimate, but never count.",
    "labels": "Labels that you already have: a file with the columns id and label.",
    "truth": "A file with the id and label of every pool row.",
    "encoding": "The encoding of text files not in UTF-8, such as cp1251.",
    "questions": "A TOML file with a table for each of several questions about a row.",
    "method_options": "A setting of the method; repeat for more.",
    "new_classes": "A class to add to the study first; repeat for more.",
    "synonyms": "What other values mean, as in 1=a,2=b,1.5=tie. The study keeps them.",
    "scheduler": "A Dask scheduler's address. Default: threads.",
    "blind": "Hide the model's prediction and score. Seeing them tends to inflate its accuracy.",
}
_FORMS = {
    "scale": "LOW,HIGH",
    "pair": "A,B",
    "bins": "N|EDGES",
    "synonyms": "VALUE=LABEL",
    "method_options": "NAME=VALUE",
    "new_classes": "CLASS",
}
_SPELLINGS = {
    "n": "-n",
    "new_classes": "--new-class",
    "method_options": "--method-option",
    "thresholds": "--threshold",
    "lower_is_better": "--lower-is-better/--higher-is-better",
    "greater_is_better": "--greater-is-better/--lower-is-better",
}


def flags_of(*functions: str, without: Collection[str] = (), **helps: str) -> Callable[[T], T]:
    """Gives a command, as `**flags`, the arguments of these public functions that it does not
    declare itself. Their help is the docstring's, unless it is given here.
    """

    def decorate(command: Any) -> Any:
        command.flags_of = functions, {"self", "study", "path", "progress", *without}, helps
        return command

    return decorate


def with_flags(command: Command) -> Command:
    """As Typer takes it. This imports the library, so it waits until the command is chosen."""
    functions, without, helps = getattr(command, "flags_of", ((), (), {}))
    own = dict(inspect.signature(command, eval_str=True).parameters)
    own.pop("flags", None)
    derived: dict[str, inspect.Parameter] = {}
    for function in (attrgetter(name)(fl) for name in functions):
        said = _USUAL_HELP | _documented(function) | _OWN_HELP | helps
        for name, argument in inspect.signature(function).parameters.items():
            if name not in (*own, *derived, *without) and argument.kind != argument.VAR_KEYWORD:
                derived[name] = _as_flag(argument, said.get(name, ""))

    @wraps(command)
    def run(**given: Any) -> None:
        flags = {name: x for name in derived if (x := given.pop(name)) is not None}
        lists = (name for name, value in flags.items() if isinstance(value, list))
        command(**given, **flags | {n: _READERS.get(n, listed)(flags[n]) for n in lists})

    every = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own.values(), *derived.values())]
    run.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
    return run


def _documented(function: Callable[..., Any]) -> dict[str, str]:
    """What its docstring says of each argument, with flags for the arguments that it names."""
    arguments = inspect.signature(function).parameters

    def spelled(code: re.Match[str]) -> str:
        return f"--{code[1].replace('_', '-')}" if code[1] in arguments else f"`{code[2]}`"

    entries = re.findall(r"(?m)^ {4}(\w+): (.*(?:\n {8}.*)*)", inspect.getdoc(function) or "")
    return {
        name: re.sub(r"`((?:Study\.)?(\w+))`", spelled, " ".join(text.split()))
        for name, text in entries
        if not text.startswith(("As in", "Likewise"))
    }


def _as_flag(argument: inspect.Parameter, help: str) -> inspect.Parameter:
    """Its type goes by the text of the annotation."""
    name, hint, default = argument.name, str(argument.annotation), argument.default
    kind: Any = {"bool": bool, "int": int, "float": float}.get(hint.removesuffix(" | None"), str)
    if "PathLike" in hint:
        kind = Path
    elif kind is str and ("Sequence" in hint or name in _READERS):
        kind, default = list[str], default if default is argument.empty else None
    flag = name.replace("_", "-")
    spelling = _SPELLINGS.get(name, f"--{flag}" + f"/--no-{flag}" * (default is True))
    option = Option(spelling, help=help, metavar=None if kind is int else _FORMS.get(name))
    return argument.replace(annotation=Annotated[kind, option], default=default)


def call(function: Callable[..., T], flags: Mapping[str, Any], /, **own: Any) -> T:
    """With those of the flags that it has an argument for, and with `own`."""
    taken = inspect.signature(function).parameters
    return function(**{name: value for name, value in flags.items() if name in taken} | own)


def listed(values: list[str] | None) -> list[str] | None:
    """An option that may be repeated, or given once with commas (and quotes, as in CSV)."""
    if values is None:
        return None
    return [name.strip() for row in csv.reader(values, skipinitialspace=True) for name in row]


def _numbers(values: list[str], flag: str) -> list[float]:
    try:
        return [float(value) for value in listed(values) or () if value]
    except ValueError:
        raise fl.FewlabelsError(
            f'{flag} takes numbers between commas, such as 0.3,0.5, not "{",".join(values)}".'
        ) from None


def _bins(values: list[str]) -> int | list[float]:
    if values[1:]:  # two counts would be taken for edges
        raise fl.FewlabelsError("Give --bins once: a number of slices, or edges such as 30,50.")
    return int(values[0]) if values[0].strip().isdecimal() else _numbers(values, "--bins")


def _synonyms(pairs: list[str]) -> dict[str, str] | None:
    if unclear := [pair for pair in listed(pairs) or () if "=" not in pair]:
        raise fl.FewlabelsError(f'--synonyms takes VALUE=LABEL, such as Y=yes, not "{unclear[0]}".')
    return {v: label for v, _, label in (p.rpartition("=") for p in listed(pairs) or ())} or None


def _method_options(pairs: list[str]) -> dict[str, Any]:
    options = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise fl.FewlabelsError(
                f'--method-option takes NAME=VALUE, such as bits=4, not "{pair}".'
            )
        try:
            options[name.strip()] = json.loads(text)
        except ValueError:
            options[name.strip()] = text
    return options


_READERS: dict[str, Callable[[list[str]], Any]] = {
    "synonyms": _synonyms,
    "method_options": _method_options,
    "new_classes": list,
    "slices": listed,
    "bins": _bins,
    "thresholds": lambda values: _numbers(values, "--threshold"),
}
