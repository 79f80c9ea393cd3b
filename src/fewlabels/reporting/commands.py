"""The commands that give a report's figures again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from fewlabels.metrics.options import OPTIONS
from fewlabels.snapshot.quantity import Quantity
from fewlabels.values.arguments import shell_words

OF_THE_SCORE = ("pos_label", "model")
OF_A_METRIC = ("metric", "pos_label", *OPTIONS, "model")


def commands(file: str, quantity: Quantity, contents: Mapping[str, Any]) -> Iterator[str]:
    """One for each part of the report that it has."""
    file = f"./{file}" if file.startswith("-") else file
    asked = {**vars(quantity), **quantity.options}

    def line(command: str, *taken: str, **options: Any) -> str:
        options = {name: asked.get(name) for name in taken} | options
        options |= {"question": contents["settings"].question}
        options |= {
            "confidence_level": None if quantity.level == Quantity.level else quantity.level
        }
        words = ["fewlabels", command, file]
        for name, value in options.items():
            text = ",".join(value) if isinstance(value, tuple) else str(value)
            words += [] if value is None else [f"--{name.replace('_', '-')}", text]
        return shell_words(*words)

    if contents["board"]:
        yield line("leaderboard", *OF_A_METRIC[:-1])
        leaving_out = " --leave-out-cant-tell" * contents["leave_out_cant_tell"]
        yield line("best", *OF_A_METRIC[:-1]) + leaving_out
    if "metrics" in contents:
        yield from _of_the_figures(line, quantity, contents)
    yield shell_words("fewlabels", "status", file)
    yield shell_words("fewlabels", "export", file, "-o", "draws.csv")


def _of_the_figures(
    line: Callable[..., str], quantity: Quantity, contents: Mapping[str, Any]
) -> Iterator[str]:
    yield line("estimate", *OF_A_METRIC)
    if others := [one.metric for one, *_ in contents["metrics"][1:]]:
        shared = quantity.with_metric(others[0]).options
        yield line("estimate", "pos_label", *shared, "model", metric=",".join(others))
    for gate in contents["gates"]:
        limits = {"at_least": gate.at_least, "at_most": gate.at_most}
        check = line("check", *OF_A_METRIC, model=gate.model, **limits)
        yield check + " --leave-out-cant-tell" * contents["leave_out_cant_tell"]
    if forecast := contents["forecast"]:
        yield line("forecast", *OF_A_METRIC, margin=forecast.margin)
    for row in contents["comparisons"]:
        yield line("compare", *OF_A_METRIC, model=row.model, baseline=row.baseline.model)
    for column in contents["slices"]:
        yield line("estimate", *OF_A_METRIC, by=_as_one(column))
    for part, command, taken, flag in (
        ("weak_slices", "weak-slices", ("model",), ""),
        ("confusion", "estimate", ("model",), " --confusion-matrix"),
        ("per_class", "estimate", ("model",), " --per-class"),
        ("thresholds", "thresholds", OF_THE_SCORE, ""),
        ("curves", "curves", OF_THE_SCORE, ""),
        ("calibration", "calibration", OF_THE_SCORE, ""),
    ):
        if contents[part]:
            yield line(command, *taken) + flag


def _as_one(name: str) -> str:
    """For a flag that takes a list, which it reads as a line of CSV."""
    return '"{}"'.format(name.replace('"', '""')) if {*name} & {*',"'} else name
