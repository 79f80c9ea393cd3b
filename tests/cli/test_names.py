"""Flags are made from the library's signatures and docstrings."""

import inspect
import re

import pytest

import fewlabels as fl
from fewlabels.cli.app import COMMANDS, command
from fewlabels.reporting.trend import trends_of
from fewlabels.snapshot.quantity import Quantity


def parameters(function):
    return set(inspect.signature(function).parameters)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_flag_has_help_that_names_only_flags_of_its_command(name):
    flags = [one for one in command(name).params if one.param_type_name == "option"]
    known = {"--cost", *(spelling for one in flags for spelling in one.opts)}
    for flag in flags:
        assert flag.help, flag.name
        assert not re.search(r"\b(None|True|False|Likewise)\b(?!, where)", flag.help), flag.name
        assert set(re.findall(r"--[a-z-]+", flag.help)) <= known, flag.name


def test_the_trend_command_passes_on_all_that_the_function_takes():
    given = dict.fromkeys(parameters(fl.trend), 1) | {"ignore": "case", "confidence_level": 0.9}
    asked = Quantity.of(given)
    assert asked.level == 0.9
    known = {*vars(asked), *asked.options, "confidence_level", "report"}
    assert parameters(fl.trend) - parameters(trends_of) <= known
