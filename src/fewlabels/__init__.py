"""Estimate a deployed model's metrics from few labels, with intervals that hold."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING

from fewlabels.errors import FewlabelsError

if TYPE_CHECKING:
    from fewlabels.analysis.best import Best as Best
    from fewlabels.analysis.status import Status as Status
    from fewlabels.exchange.judge_files import ask_judge as ask_judge
    from fewlabels.exchange.judge_files import tell_judge as tell_judge
    from fewlabels.exchange.sheets import ask as ask
    from fewlabels.exchange.sheets import tell as tell
    from fewlabels.methods.base import Method as Method
    from fewlabels.methods.base import option as option
    from fewlabels.methods.registry import register_method as register_method
    from fewlabels.metrics.base import Words as Words
    from fewlabels.metrics.confusion import ConfusionMetric as ConfusionMetric
    from fewlabels.metrics.registry import register_metric as register_metric
    from fewlabels.metrics.row_means import MeanMetric as MeanMetric
    from fewlabels.pool.index.build import index as index
    from fewlabels.pool.index.sources import Index as Index
    from fewlabels.records import Beliefs as Beliefs
    from fewlabels.records import Fit as Fit
    from fewlabels.reporting.plots import plot as plot
    from fewlabels.reporting.report import report as report
    from fewlabels.reporting.trend import trend as trend
    from fewlabels.results import Addition as Addition
    from fewlabels.results import Check as Check
    from fewlabels.results import Estimate as Estimate
    from fewlabels.results import Forecast as Forecast
    from fewlabels.results import Receipt as Receipt
    from fewlabels.results import Results as Results
    from fewlabels.simulation.simulate import simulate as simulate
    from fewlabels.study.create import create_study as create_study
    from fewlabels.study.judging.answers import JudgeRun as JudgeRun
    from fewlabels.study.judging.llm import llm_judge as llm_judge
    from fewlabels.study.rubric import Question as Question
    from fewlabels.study.study import Study as Study
    from fewlabels.study.study import load_study as load_study
    from fewlabels.web.server import label as label

logging.getLogger(__name__).addHandler(logging.NullHandler())  # a library prints nothing unasked

# Imported at first use, so that the command line answers --help without loading NumPy.
_MODULES = {
    "Estimate": "results",
    "Study": "study.study",
    "create_study": "study.create",
    "Question": "study.rubric",
    "load_study": "study.study",
    "simulate": "simulation.simulate",
    "ask": "exchange.sheets",
    "tell": "exchange.sheets",
    "llm_judge": "study.judging.llm",
    "ask_judge": "exchange.judge_files",
    "tell_judge": "exchange.judge_files",
    "label": "web.server",
    "report": "reporting.report",
    "plot": "reporting.plots",
    "trend": "reporting.trend",
    "index": "pool.index.build",
    "Index": "pool.index.sources",
    "Best": "analysis.best",
    "Check": "results",
    "Forecast": "results",
    "Receipt": "results",
    "Results": "results",
    "Addition": "results",
    "JudgeRun": "study.judging.answers",
    "Status": "analysis.status",
    "register_metric": "metrics.registry",
    "MeanMetric": "metrics.row_means",
    "ConfusionMetric": "metrics.confusion",
    "Words": "metrics.base",
    "register_method": "methods.registry",
    "Method": "methods.base",
    "option": "methods.base",
    "Fit": "records",
    "Beliefs": "records",
}
__all__ = ["FewlabelsError"]
__all__ += list(_MODULES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
