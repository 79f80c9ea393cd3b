"""What a metric may be given. All between a public signature and the metric passes
them on by name, so a new one needs a line here, its metric, and those signatures.
"""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from fewlabels.errors import FewlabelsError
from fewlabels.questions.numbers import LARGEST_VALUE
from fewlabels.values.arguments import as_list

Options = Mapping[str, Any]


class Option(NamedTuple):
    """A number above 0, unless it has `choices`."""

    wanted: str = "a number above 0"
    advice: str = ""
    kind: type[float] = float
    highest: float = LARGEST_VALUE
    is_for_any: bool = False  # no metric refuses it by name
    is_shared: bool = False  # it goes with a report's other metrics too
    choices: tuple[str, ...] = ()  # it is any number of these


OPTIONS = {
    "beta": Option(advice=" Beta 2 favours recall.", is_for_any=True, is_shared=True),
    "k": Option("a whole number above 0", kind=int),
    "at_precision": Option("a number above 0 and at most 1", " Give 80% as 0.8.", highest=1),
    "ceiling": Option(is_for_any=True),  # see `with_ceiling`
    "ignore": Option(
        '"case", "punctuation" or both',
        choices=("case", "punctuation"),
        is_for_any=True,
        is_shared=True,
    ),
}


def options_in(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are set among any named values, such as a function's arguments. Checked."""
    return {name: _checked(name, values[name]) for name in OPTIONS if values.get(name) is not None}


def _checked(name: str, value: Any) -> Any:
    option = OPTIONS[name]
    if option.choices and set(map(str, words := as_list(value))) <= {*option.choices, ""}:
        return tuple(word for word in option.choices if word in words)
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if option.choices or not (
        is_number and 0 < value <= option.highest and option.kind(value) == value
    ):
        raise FewlabelsError(f"{flag(name)} is {option.wanted}, not {value!r}.{option.advice}")
    return option.kind(value)


def flag(name: str) -> str:
    return f"{name}= (--{name.replace('_', '-')})"
