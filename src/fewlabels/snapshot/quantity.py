"""What a user asks about, and the measure of that on a study's rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Metric
from fewlabels.metrics.ceiling import with_ceiling
from fewlabels.metrics.difference import Difference, SliceDifference
from fewlabels.metrics.measure import Binding, Measure
from fewlabels.metrics.options import OPTIONS, Options, options_in
from fewlabels.metrics.registry import bind, find_metric, namesake_words, require_taken
from fewlabels.metrics.user_function import UserFunction, user_metric
from fewlabels.records import Bools, Label, Tally
from fewlabels.results import Result
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.systems import folded
from fewlabels.snapshot.thresholds import Scored, require_moved_by_threshold
from fewlabels.values.text import find_name, listed, match_class

MetricArgument = str | UserFunction | None
_BY_SLICES = "To compare two slices, such as two systems, give by= and slices= (--by, --slices)."


class Slice(NamedTuple):
    name: str
    rows: Bools
    absent: Bools | None = None  # as in `Binding`


@dataclass(frozen=True)
class Quantity:
    """In the user's terms. What is left out is as the study was set up."""

    metric: MetricArgument | Metric = None
    pos_label: Label | None = None
    model: str | None = None
    baseline: str | None = None  # makes it the model's difference from this one
    slice: Slice | None = None
    baseline_slice: Slice | None = None  # makes it the slice's difference from this one
    options: Options = field(default_factory=dict)  # the metric's
    question: str | None = None  # which says what snapshot to take
    threshold: float | None = None  # makes the model's predictions anew, from its score
    shares_labels: bool = True  # a repeated output goes by its first copy
    level: float = 0.95  # of confidence

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Quantity:
        """From a public function's `locals()`, since all of them name these things alike."""
        named: dict[str, Any] = {
            name: arguments.get(name)
            for name in ("metric", "pos_label", "model", "baseline", "question", "threshold")
        }
        level = checked_level(arguments.get("confidence_level", cls.level))
        return cls(**named, options=options_in(arguments), level=level)

    def with_metric(self, metric: str | Metric) -> Quantity:
        """Another metric of the same class and model."""
        shared = {name: value for name, value in self.options.items() if OPTIONS[name].is_shared}
        return replace(self, metric=metric, options=shared)

    @property
    def slice_name(self) -> str | None:
        names = [one.name for one in (self.slice, self.baseline_slice) if one is not None]
        return " minus ".join(names) or None


def checked_level(confidence_level: float) -> float:
    if not isinstance(confidence_level, Real) or not 0 < confidence_level < 1:
        raise FewlabelsError(
            f"confidence_level must lie between 0 and 1, such as 0.95, not {confidence_level!r}."
        )
    return float(confidence_level)


def measure_of(snapshot: Snapshot, quantity: Quantity) -> Measure:
    if quantity.baseline_slice is not None:
        slices = quantity.slice, quantity.baseline_slice
        sides = [replace(quantity, slice=one, baseline_slice=None) for one in slices]
        return SliceDifference(measure_of(snapshot, sides[0]), measure_of(snapshot, sides[1]))
    if quantity.baseline is not None:
        quantity = as_difference(snapshot, quantity)
    metric, binding = metric_of(snapshot, quantity), binding_of(snapshot, quantity)
    if quantity.threshold is not None:
        require_moved_by_threshold(metric, len(snapshot.label_type.offered))

    def bound(metric: Metric, binding: Binding) -> Measure:
        measure = bind(metric, binding)
        if "ceiling" not in metric.options:
            return measure
        return with_ceiling(measure, metric.options["ceiling"], snapshot.evidence.known)

    if quantity.baseline is None:
        return bound(metric, binding)
    if not metric.needs_model:
        raise FewlabelsError(
            f"{metric.name} is the same for every model. Compare another metric. {_BY_SLICES}"
        )
    other = replace(quantity, model=quantity.baseline)
    baseline = binding_of(snapshot, other)
    return Difference(  # both are measured on the same rows
        bound(metric, binding.where(baseline.outputs.has_verdict)),
        bound(metric_of(snapshot, other), baseline.where(binding.outputs.has_verdict)),
    )


def metric_of(snapshot: Snapshot, quantity: Quantity) -> Metric:
    metric = snapshot.settings.metrics[0] if quantity.metric is None else quantity.metric
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        labels = snapshot.replay.labels()
        found: Metric = user_metric(
            metric,
            snapshot.label_type,
            Tally.of(labels.rows, labels.values),
            snapshot.outputs(model_index(snapshot, quantity.model)),
        )
    else:
        found = find_metric(str(metric))
    require_taken(quantity.options, [found])
    # The study's own are for metrics like those it aims at: a k for nDCG is none for precision.
    alike = [one for one in map(find_metric, snapshot.settings.metrics) if type(one) is type(found)]
    usual = {
        name: value
        for name, value in snapshot.settings.metric_options.items()
        if name in found.needs
        or OPTIONS[name].choices
        or any(name in (one.variant or one).needs for one in alike)
    }
    return found.given(options_in({**usual, **quantity.options}))


def scored(snapshot: Snapshot, quantity: Quantity) -> Scored:
    models = snapshot.settings.roles.models[model_index(snapshot, quantity.model) :]
    own = binding_of(snapshot, replace(quantity, threshold=None))
    return Scored.of(own, models[0].score_scale if models else 1.0, snapshot.frame().part)


def binding_of(snapshot: Snapshot, quantity: Quantity) -> Binding:
    if quantity.threshold is not None:
        return scored(snapshot, quantity).at(quantity.threshold)
    weight, settings = snapshot.weight(), snapshot.settings
    weight = weight if quantity.slice is None else weight * quantity.slice.rows
    number = model_index(snapshot, quantity.model)
    return Binding(
        snapshot.label_type,
        snapshot.outputs(number),
        folded(snapshot, weight) if quantity.shares_labels else weight,
        _positive_class(snapshot, quantity.pos_label),
        d=snapshot.frame().d,
        weightless_classes=_weightless_classes(snapshot, quantity),
        first_outputs=snapshot.outputs(),
        absent=quantity.slice and quantity.slice.absent,
        counted_in=settings.roles.weight or "rows",
        n_declared_classes=settings.n_declared_classes,
        score_is_declared=any(
            model.score in settings.declared_scores or model.threshold is not None
            for model in settings.roles.models[number : number + 1]
        ),
    )


def _weightless_classes(snapshot: Snapshot, quantity: Quantity) -> Bools | bool:
    if snapshot.settings.roles.weight is None:
        return False
    rows = (snapshot.weight() == 0) & (snapshot.frame().d > 0)
    rows = rows if quantity.slice is None else rows & quantity.slice.rows
    labels = snapshot.replay.labels().usable()
    prediction = snapshot.outputs(model_index(snapshot, quantity.model)).prediction
    met = np.append(prediction[rows], labels.values[rows[labels.rows]])
    return snapshot.label_type.rows_by_class(met) > 0


def as_difference(snapshot: Snapshot, quantity: Quantity) -> Quantity:
    """With both models named: by default, the newest less the first."""
    names, model, baseline = snapshot.model_names, quantity.model, quantity.baseline
    if len(names) < 2:
        has = f'only "{names[0]}"' if names else "none"
        raise FewlabelsError(
            f"A difference needs two models, and this study has {has}. Name several "
            "prediction columns when you make the study, or add one with add-model (add_model). "
            + _BY_SLICES
        )
    model, baseline = (
        n if n is None else names[model_index(snapshot, n)] for n in (model, baseline)
    )
    if baseline is None:
        baseline = next(name for name in names if name != model)
    if model is None:
        model = next(name for name in reversed(names) if name != baseline)
    if model == baseline:
        raise FewlabelsError(f'"{model}" is both the model and the baseline. Name two models.')
    return replace(quantity, model=model, baseline=baseline)


def model_index(snapshot: Snapshot, name: str | None) -> int:
    if name is None:
        return 0
    names = snapshot.model_names
    if (found := find_name(str(name), names)) is None:
        raise FewlabelsError(
            f'"{name}" is not a model of this study. It has: {", ".join(names) or "none"}.'
        )
    return names.index(found)


def _positive_class(snapshot: Snapshot, pos_label: Label | None) -> int | None:
    label_type = snapshot.label_type
    if pos_label is None:
        return snapshot.settings.positive
    if (code := match_class(pos_label, label_type.classes)) is None:
        raise FewlabelsError(
            f'pos_label "{pos_label}" is not a class of this study '
            f"({listed(label_type.classes) or f'{label_type.study_kind} has none'})."
        )
    return code


def subject_name(snapshot: Snapshot, measure: Measure) -> str | None:
    """What a result gives as its `model`."""
    names = dict.fromkeys(part.outputs.name for part in measure.parts)
    is_named = len(snapshot.model_names) > 1 or measure.outputs.kind == "judge"
    return " minus ".join(names) if is_named and measure.needs_model else None


def subject(snapshot: Snapshot, measure: Measure) -> dict[str, Any]:
    """The fields in which a result says what it is about."""
    return {
        "question": snapshot.settings.question,
        "pos_label": snapshot.label(measure.positive),
        "model": subject_name(snapshot, measure),
        "threshold": measure.binding.threshold,
        "_of": measure.outputs.kind if measure.needs_model else None,
        "_words": namesake_words(snapshot.label_type, measure.name),
        "_counted_in": measure.binding.counted_in,
        **{name: x for name, x in measure.binding.options.items() if hasattr(Result, name)},
    }
