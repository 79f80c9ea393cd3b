"""The methods that a user can choose by name, and the checking of their options."""

from __future__ import annotations

import dataclasses
import importlib
import math
from collections.abc import Mapping
from numbers import Real

from fewlabels.errors import FewlabelsError
from fewlabels.methods.base import Method

# Each name with its module and class. Only the chosen module is imported.
METHODS = {
    "auto": ("auto.method", "Auto"),
    "random": ("random", "Random"),
    "slogistic": ("papers.stratified.slogistic", "SignedLogistic"),
    "seqproj": ("papers.stratified.seqproj", "SequentialProjection"),
    "bre": ("papers.stratified.bre", "BinaryReconstruction"),
    "score-bins": ("papers.stratified.score_bins", "ScoreBins"),
    "proposal": ("papers.importance.proposal", "Proposal"),
    "active-f": ("papers.importance.active_f", "ActiveF"),
}

# An option means the same in every method that has it: its type, lowest and highest value.
_RANGES: dict[str, tuple[type[int] | type[float], float, float]] = {
    "bits": (int, 1, 10),
    "round_size": (int, 1, 1_000_000),
    "refit_every": (int, 1, 1_000_000),
    "gamma": (float, 0.001, 1_000_000),
    "beta": (float, 0.001, 1),
    "floor": (float, 0.001, 1),
}
_SWITCHES = {"full_scan"}
_SWITCH_VALUES = {"true": True, "1": True, "false": False, "0": False}


def make_method(name: str, options: Mapping[str, object]) -> Method:
    """The named method. A number may come as text, as it does from a command line."""
    if not isinstance(name, str) or name not in METHODS:
        raise FewlabelsError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    module, class_name = METHODS[name]
    method: type[Method] = getattr(
        importlib.import_module(f"fewlabels.methods.{module}"), class_name
    )
    known = [field.name for field in dataclasses.fields(method)]
    for option in options:
        if option not in known:
            choices = f"Its options are: {', '.join(known)}." if known else "It has no options."
            raise FewlabelsError(f"The method {name} has no option {option!r}. {choices}")
    return method(**{option: _checked(name, option, value) for option, value in options.items()})


def _checked(name: str, option: str, value: object) -> float:
    given = f"The option {option} of the method {name} is {value!r}."
    if option in _SWITCHES:
        if (switch := _SWITCH_VALUES.get(str(value).lower())) is None:
            raise FewlabelsError(f"{given} Give true or false.")
        return switch
    kind, low, high = _RANGES[option]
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
