"""Two models on the same labels: the paired difference between them."""

from __future__ import annotations

from typing import Any

from fewlabels.analysis.measures import MetricArgument, make_measure, model_index
from fewlabels.errors import FewlabelsError
from fewlabels.inference.totals import Evidence
from fewlabels.metrics.difference import Difference
from fewlabels.metrics.measure import Measure
from fewlabels.study.file import StudyFile


def model_names(file: StudyFile) -> list[str]:
    return [model.prediction for model in file.settings.roles.models]


def model_pair(file: StudyFile, model: str | None, baseline: str | None) -> tuple[str, str]:
    """By default, the newest model and the first."""
    names = model_names(file)
    if len(names) < 2:
        raise FewlabelsError(
            f'A difference needs two models, and this study has only "{names[0]}". Name several '
            "prediction columns when you make the study, or add one with add-model (add_model)."
        )
    for name in (model, baseline):
        model_index(file, name)
    if baseline is None:
        baseline = next(name for name in names if name != model)
    if model is None:
        model = next(name for name in reversed(names) if name != baseline)
    if model == baseline:
        raise FewlabelsError(f'"{model}" is both the model and the baseline. Name two models.')
    return model, baseline


def make_difference(
    file: StudyFile,
    metric: MetricArgument = None,
    *,
    model: str | None = None,
    baseline: str | None = None,
    **options: Any,
) -> Difference:
    """`model` less `baseline`."""
    pair = model_pair(file, model, baseline)
    first, second = (make_measure(file, metric, model=m, **options) for m in pair)
    if first.name == "prevalence":
        raise FewlabelsError("prevalence is the same for every model. Compare another metric.")
    return Difference(first, second)


def make_subject(
    file: StudyFile, metric: MetricArgument = None, *, baseline: str | None = None, **options: Any
) -> Measure:
    """A model's metric or, given a baseline, its difference from that."""
    if baseline is None:
        return make_measure(file, metric, **options)
    return make_difference(file, metric, baseline=baseline, **options)


def read_subject(
    file: StudyFile, metric: MetricArgument = None, **about: Any
) -> tuple[Evidence, Measure]:
    """Both as of one moment."""
    with file.database.reading():
        return file.evidence(), make_subject(file, metric, **about)


def subject_name(file: StudyFile, measure: Measure) -> str | None:
    """What a result gives as its `model`."""
    if isinstance(measure, Difference):
        return f"{measure.first.outputs.name} minus {measure.second.outputs.name}"
    return measure.outputs.name if len(model_names(file)) > 1 else None


def difference_notes(measure: Measure) -> list[str]:
    if not isinstance(measure, Difference) or not measure.first.direction:
        return []
    side = "Above" if measure.first.direction > 0 else "Below"
    return [f"{side} 0, {measure.first.outputs.name} is better than {measure.second.outputs.name}."]
