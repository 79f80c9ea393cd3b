"""The methods that a user can choose by name, and the checking of their options."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from numbers import Real
from pkgutil import resolve_name
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.methods.base import Method
from fewlabels.questions.base import LabelType, serving

# A method, or the module and class of one: only the chosen module is imported.
METHODS: dict[str, type[Method] | str] = {
    "auto": "auto.method:Auto",
    "random": "random:Random",
    "slogistic": "papers.stratified.hashed:SignedLogistic",
    "seqproj": "papers.stratified.hashed:SequentialProjection",
    "bre": "papers.stratified.hashed:BinaryReconstruction",
    "score-bins": "papers.stratified.score_bins:ScoreBins",
    "proposal": "papers.importance.sampler:Proposal",
    "active-f": "papers.importance.sampler:ActiveF",
}

_SWITCH_VALUES = {"true": True, "1": True, "false": False, "0": False}


def register_method(name: str, method: type[Method]) -> None:
    """Make a subclass of `Method` known by this name, in this process."""
    METHODS[name] = method


def make_method(name: str, options: Mapping[str, object]) -> Method:
    """The named method. A number may come as text, as it does from a command line."""
    if not isinstance(name, str) or name not in METHODS:
        raise FewlabelsError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    method: Any = METHODS[name]
    method = resolve_name(f"{__package__}.{method}") if isinstance(method, str) else method
    known = {field.name: field for field in dataclasses.fields(method)}
    for option in options:
        if option not in known:
            choices = f"Its options are: {', '.join(known)}." if known else "It has no options."
            raise FewlabelsError(f"The method {name} has no option {option!r}. {choices}")
    made: Method = method(**{key: _checked(name, known[key], x) for key, x in options.items()})
    return made


def method_for(label_type: LabelType, name: str, options: Mapping[str, object]) -> Method:
    method = make_method(name, options)
    if not serving(label_type, method):
        raise FewlabelsError(
            f"The method {name} was not made for {label_type.study_kind}, which this study is. "
            "Use auto or random."
        )
    return method


def _checked(name: str, option: dataclasses.Field[Any], value: object) -> float:
    given = f"The option {option.name} of the method {name} is {value!r}."
    if isinstance(option.default, bool):
        if (switch := _SWITCH_VALUES.get(str(value).lower())) is None:
            raise FewlabelsError(f"{given} Give true or false.")
        return switch
    kind = int if isinstance(option.default, int) else float
    low, high = option.metadata["range"]
    number = _as_number(value)
    if not low <= number <= high or kind(number) != number:
        wanted = "a whole number" if kind is int else "a number"
        raise FewlabelsError(f"{given} Give {wanted} from {low} to {high}.")
    return kind(number)


def _as_number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real | str):
        return math.nan
    try:
        return float(value)
    except (ValueError, OverflowError):
        return math.nan
