"""Flags reach the library by name, so one that no argument matched would be dropped in silence."""

import inspect

import pytest
from typer.main import get_command

import fewlabels as fl
from fewlabels.cli.app import app
from fewlabels.reporting.trend import trends_of
from fewlabels.snapshot.quantity import Quantity

COMMANDS = get_command(app).commands
OF_THE_COMMAND = {"study", "file", "json", "output", "plot", "by", "per_class", "confusion_matrix"}
PLURALS = {"new_class": "new_classes", "method_option": "method_options", "threshold": "thresholds"}
FUNCTIONS = {
    "init": [fl.create_study],
    "run_judge": [fl.Study.run_judge, fl.llm_judge],
    "simulate": [fl.simulate, fl.create_study],
    "estimate": [fl.Study.estimate, fl.Study.estimate_by],
}


def parameters(*functions):
    return {name for function in functions for name in inspect.signature(function).parameters}


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"demo"}))
def test_each_flag_is_an_argument_of_the_function_of_that_name(command):
    name = command.replace("-", "_")
    taken = parameters(
        *FUNCTIONS.get(name) or [getattr(fl if name in fl.__all__ else fl.Study, name)]
    )
    flags = {flag.name for flag in COMMANDS[command].params} - OF_THE_COMMAND
    assert not {flag for flag in flags if not {flag, PLURALS.get(flag)} & taken}


def test_the_trend_command_passes_on_all_that_the_function_takes():
    asked = Quantity.of(dict.fromkeys(parameters(fl.trend), 1) | {"ignore": "case"})
    assert parameters(fl.trend) - parameters(trends_of) <= {*vars(asked), *asked.options, "report"}
