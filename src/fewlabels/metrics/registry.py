"""The metrics by name, and the checks that a study has what one needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.agreement import AGREEMENT_METRICS
from fewlabels.metrics.base import Metric
from fewlabels.metrics.battles import BRADLEY_TERRY
from fewlabels.metrics.confusion import CONFUSION_METRICS, ConfusionMetric
from fewlabels.metrics.label_means import LABEL_METRICS
from fewlabels.metrics.lists.clustered import OfMembers
from fewlabels.metrics.lists.item_metrics import ITEM_METRICS
from fewlabels.metrics.lists.ranking import RANKING_METRICS
from fewlabels.metrics.measure import Binding, Measure
from fewlabels.metrics.options import OPTIONS, Options, flag, options_in
from fewlabels.metrics.row_means import MEAN_METRICS, MeanMetric
from fewlabels.metrics.scores.areas import AREA_METRICS
from fewlabels.metrics.scores.cutoffs import CUTOFF_METRICS
from fewlabels.metrics.texts import TEXT_METRICS
from fewlabels.questions.base import LabelType, serving
from fewlabels.questions.registry import find_label_type
from fewlabels.values.arguments import as_list

METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        *MEAN_METRICS,
        *CONFUSION_METRICS,
        *AREA_METRICS,
        *CUTOFF_METRICS,  # two of these take the place of those above
        *LABEL_METRICS,
        BRADLEY_TERRY,
    )
}
_NAMESAKES: list[Metric] = []  # what one of those names means for other label types
for _metric in (*AGREEMENT_METRICS, *ITEM_METRICS, *RANKING_METRICS, *TEXT_METRICS):
    if METRICS.setdefault(_metric.name, _metric) is not _metric:
        _NAMESAKES.append(_metric)
_OF_MEMBERS = (ConfusionMetric, MeanMetric)  # smooth in sums over rows, so also over groups
_BUILT_IN = frozenset(METRICS)


def register_metric(metric: Metric, *, label_type: str | Sequence[str] = ()) -> None:
    """Make a metric known by its name, in this process. A study stores only that name.

    Args:
        metric: A `MeanMetric` or a `ConfusionMetric`.
        label_type: The types that it is for, as `create_study` names them. Default: "classes".
    """
    if not isinstance(metric, Metric) or metric.name in _BUILT_IN:
        raise FewlabelsError(
            "register_metric takes a MeanMetric or a ConfusionMetric, with a name that no built-in "
            "metric has."
        )
    types = tuple(map(find_label_type, as_list(label_type)))
    METRICS[metric.name] = replace(metric, label_types=types or metric.label_types)


def meant_for(label_type: LabelType, metric: Metric) -> Metric | None:
    """The metric, or its namesake for this label type; None if neither applies."""
    choices = [metric, *(other for other in _NAMESAKES if METRICS[other.name] == metric)]
    meant = serving(label_type, *choices)
    if meant is None and isinstance(metric, _OF_MEMBERS):
        of_rows = serving(label_type.of_pool_rows, *choices)
        return of_rows and OfMembers.of(of_rows)
    return meant


def namesake_words(label_type: LabelType, name: str) -> tuple[str, ...]:
    """Empty unless the name means something else for this label type."""
    own = serving(label_type, *(other for other in _NAMESAKES if other.name == name))
    return (own.words.name, own.words.meaning, own.words.sentence or "") if own else ()


def find_metric(name: str) -> Metric:
    if not isinstance(name, str) or name not in METRICS:
        raise FewlabelsError(f"{name!r} is not a metric. Choose from: {', '.join(METRICS)}.")
    return METRICS[name]


def bind(metric: Metric, binding: Binding) -> Measure:
    """The metric on a study's rows. A class or an option that it has no use for is left out."""
    label_type, positive, options = binding.label_type, binding.positive, metric.options
    if metric.needs_model:
        binding = with_model(binding, metric.name)
    if (meant := meant_for(label_type, metric)) is None:
        raise FewlabelsError(
            f"{metric.name} does not apply to {label_type.study_kind}, which this study is. "
            f"Choose from: {_fitting(binding)}."
        )
    metric = meant
    if metric.needs_positive and positive is None:
        overall = "micro_f1" if meant_for(label_type, METRICS["micro_f1"]) else "accuracy"
        raise FewlabelsError(
            f"{metric.name} is about one class. Name it with pos_label= (--pos-label), or use a "
            f"metric of all classes, such as {overall} or macro_f1."
        )
    for name in metric.needs:
        if name not in options:
            option = OPTIONS[name]
            raise FewlabelsError(
                f"{metric.name} needs {flag(name)}, {option.wanted}.{option.advice}"
            )
    positive = positive if metric.needs_positive or metric.takes_positive else None
    needed = {name: options[name] for name in (*metric.needs, *metric.may_take) if name in options}
    return metric.measure(replace(binding, positive=positive, options=needed))


def require_taken(options: Options, metrics: Sequence[Metric]) -> None:
    """Refuse an option that none of these metrics takes."""
    for name in options:
        if not any(metric.takes(name) for metric in metrics):
            raise FewlabelsError(
                f"{flag(name)} does not apply to {', '.join(metric.name for metric in metrics)}. "
                f"It is for: {', '.join(one.name for one in METRICS.values() if one.takes(name))}."
            )


def by_metric(names: Sequence[str], arguments: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The arguments once for each of these metrics, without the options that are another's."""
    metrics, options = list(map(find_metric, names)), options_in(arguments)
    require_taken(options, metrics)
    rest = {name: value for name, value in arguments.items() if name not in options}
    return [{**rest, **metric.given(options).options, "metric": metric.name} for metric in metrics]


def with_model(binding: Binding, what: str) -> Binding:
    """The rows on which `what` can compare the model with the labels: those with a verdict."""
    if binding.outputs.kind == "none":
        raise FewlabelsError(
            f"{what} compares a model with the labels, and this study has no model. Add one with "
            f"add-model (add_model), or estimate {_fitting(binding)}."
        )
    return binding.where(binding.outputs.has_verdict)


def _fitting(binding: Binding) -> str:
    has_model = binding.outputs.kind != "none"
    return ", ".join(
        metric.name
        for metric in METRICS.values()
        if meant_for(binding.label_type, metric) and (has_model or not metric.needs_model)
    )
