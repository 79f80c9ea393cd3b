"""The metrics that a user names, bound to a study's rows."""

from __future__ import annotations

from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.measure import Measure
from fewlabels.metrics.registry import bind
from fewlabels.metrics.row_means import UserFunction, user_metric
from fewlabels.records import Bools, Tally
from fewlabels.study.file import StudyFile
from fewlabels.values.text import find_name, listed, match_class

MetricArgument = str | UserFunction | None


def model_index(file: StudyFile, name: str | None) -> int:
    names = [model.prediction for model in file.settings.roles.models]
    found = names[0] if name is None else find_name(str(name), names)
    if found is None:
        raise FewlabelsError(f'"{name}" is not a model of this study. It has: {", ".join(names)}.')
    return names.index(found)


def positive_class(file: StudyFile, pos_label: Any) -> int | None:
    settings = file.settings
    if pos_label is None:
        return settings.positive
    if (code := match_class(pos_label, settings.classes)) is None:
        raise FewlabelsError(
            f'pos_label "{pos_label}" is not a class of this study '
            f"({listed(settings.classes) or 'a regression has none'})."
        )
    return code


def make_measure(
    file: StudyFile,
    metric: MetricArgument = None,
    *,
    pos_label: Any = None,
    beta: float | None = None,
    model: str | None = None,
    within: Bools | None = None,
) -> Measure:
    """What is left out is as the study was set up. `within` keeps to a slice."""
    settings, declaration = file.settings, None
    if callable(metric):
        labels = file.replay().labels()
        declaration = user_metric(metric, settings.classes, Tally.of(labels.rows, labels.values))
        metric = getattr(metric, "__name__", "custom").replace("<lambda>", "custom")
    return bind(
        settings.metrics[0] if metric is None else str(metric),
        file.outputs(model_index(file, model)),
        len(settings.classes),
        positive=positive_class(file, pos_label),
        beta=settings.beta if beta is None else beta,
        weight=file.weight() if within is None else file.weight() * within,
        metric=declaration,
    )
