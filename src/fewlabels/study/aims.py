"""What a new study is about: its metrics and its label type, from what the user gave."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.lists.ranking import RankingMetric
from fewlabels.metrics.registry import find_metric
from fewlabels.questions.base import LabelType
from fewlabels.questions.classes import Classes
from fewlabels.questions.lists.groups import Groups
from fewlabels.questions.preference import Preference
from fewlabels.questions.registry import find_label_type
from fewlabels.questions.scale import Scale
from fewlabels.store.settings import Settings
from fewlabels.values.arguments import as_list
from fewlabels.values.text import as_text, fold, listed, quoted

_GOOD = ("pass", "passed", "yes", "correct", "good", "true")
# What a metric is about, by the argument that its label type cannot do without.
_ABOUT = {
    "pair": "pairs of answers. Name their two columns with pair= (--pair).",
    "group": "ranked results. Name their columns and the range of grades, as in "
    'group="query_id", rank="rank", scale=(0, 2) (--group, --rank, --scale).',
}
# Arguments that need another, and those that do not go together.
_NEEDS = {
    ("rank", "group"): "A rank is within a group. Name its column with group= (--group).",
    ("item", "system"): "item= (--item) needs system= (--system) too.",
}
_CLASHES = {
    **{
        ("group", name): f"{name}= (--{name}) is for rows that are drawn and labeled one by one, "
        "and a study of groups takes them together. Leave it out."
        for name in ("judge", "hint", "pair", "overlap")
    },
    ("group", "system"): "A study of groups takes no system= (--system). Give each a rank column "
    "instead.",
}


def choose_aim(given: Mapping[str, Any]) -> tuple[tuple[str, ...], LabelType]:
    """From `create_study`'s arguments. Those that were left out are None."""
    metric, scale, pair, kind = map(given.__getitem__, ("metric", "scale", "pair", "label_type"))
    # Named, rather than left to be found.
    has_model = any(given[name] is not None for name in ("prediction", "threshold", "model"))
    if pair and (scale is not None or len(set(pair)) != 2 or len(pair) != 2):
        raise FewlabelsError(
            'pair= (--pair) names two columns, as in pair=("answer_a", "answer_b"), and takes no '
            "scale: its labels are a, b and tie."
        )
    _check_type(kind, scale=scale is not None, pair=bool(pair), group=bool(given["group"]))
    label_type: LabelType | None = None
    if pair:
        label_type = Preference()
    elif scale is not None:
        label_type = Scale.between(scale)
    elif kind not in (None, Groups.name):
        label_type = find_label_type(kind)()
    likely = label_type or Classes()
    of_labels = scale is not None or any(given[n] for n in ("judge", "question", "system", "pair"))
    usual = (of_labels and not has_model and likely.label_metric) or likely.default_metric
    usual = "ndcg" if given["rank"] and (scale is not None or not has_model) else usual
    metrics = (usual,) if metric is None else tuple(as_list(metric))
    if any(map(callable, metrics)) or not metrics:
        raise FewlabelsError(
            "Name the metric to aim at. A study stores no code, so give a function of your own "
            "to `estimate` instead."
        )
    first, *_ = map(find_metric, metrics)
    if label_type is None and (about := _ABOUT.get(first.label_types[0].made_by)):
        raise FewlabelsError(f"{first.name} is about {about}")
    return metrics, label_type or first.label_types[0]()


def _check_type(name: Any, **is_given: bool) -> None:
    if name is None:
        return
    own = find_label_type(name).made_by
    if not is_given.get(own, True):
        raise FewlabelsError(f'label_type="{name}" needs {own}= (--{own}). Give that too.')
    for other in ("scale", "pair"):
        if is_given[other] and own not in (other, "group"):
            raise FewlabelsError(
                f'label_type="{name}" takes no {other}= (--{other}). Leave one of them out.'
            )


def check_together(given: Mapping[str, Any]) -> None:
    """Refuses arguments that do not go together."""
    system, within, method = given["system"], given["best_within"], given["method"]
    problem = next((text for (a, b), text in _NEEDS.items() if given[a] and not given[b]), "")
    problem = next((text for (a, b), text in _CLASHES.items() if given[a] and given[b]), problem)
    if system and not len(set(system)) == len(system) == (2 if given["pair"] else 1):
        problem = (
            "system= (--system) names one column or, with pair= (--pair), two: who made each "
            'answer, as in system=("model_a", "model_b").'
        )
    elif within is not None and (given["aim_by"] or given["aim_at_difference"]):
        problem = (
            "best_within= (--best-within) says where labels go, and so do aim_by= and "
            "aim_at_difference= (--aim-by, --aim-at-difference). Give one of them."
        )
    elif (within is not None or system) and method not in ("auto", "random"):
        problem = f'The method {method} is for one model. To find the best, use "auto" or "random".'
    if problem:
        raise FewlabelsError(problem)


def is_ranking(metric: str) -> bool:
    return isinstance(find_metric(metric), RankingMetric)


def with_headline_class(settings: Settings) -> Settings:
    """A study of the classes' shares that names no class aims at each, and reports one first."""
    metric, classes = find_metric(settings.metrics[0]), settings.classes
    if metric.needs_model or not metric.needs_positive or settings.positive is not None:
        return settings
    if not classes:
        return settings
    good = [code for code, label in enumerate(classes) if fold(as_text(label)) in _GOOD]
    if not good and settings.best_within is not None:
        raise FewlabelsError(
            f"The best has the most rows of which class? Name one of {listed(classes)} with "
            "pos_label= (--pos-label)."
        )
    positive = (good or [0])[0]
    note = (
        f"No pos_label was given, so labels are spent on the {metric.name} of every class. Where "
        f"one figure is shown, it is that of {quoted(classes[positive])}."
    )
    if len(classes) > 2 and not any(isinstance(label, str) for label in classes):
        note += " If these classes are ratings, give scale= (--scale) for their mean."
    return replace(settings, positive=positive, aim_per_class=True, notes=(*settings.notes, note))
