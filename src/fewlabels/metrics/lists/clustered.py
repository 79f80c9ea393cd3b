"""A metric of single rows, in a study that draws whole groups of them.

A group adds the sum of what its members add, so the interval allows for their being alike.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Metric
from fewlabels.metrics.lists.members import GroupMeasure
from fewlabels.metrics.measure import Array, Binding, Measure, Rows
from fewlabels.questions.lists.groups import Groups, member_codes
from fewlabels.records import Bools, Codes, Floats, Ints, Tally


@dataclass(frozen=True)
class OfMembers(Metric):
    of_rows: Metric

    @classmethod
    def of(cls, metric: Metric) -> OfMembers:
        needs = {name: value for name, value in vars(metric).items() if name.startswith("needs")}
        shared = {name: needs[name] for name in needs.keys() & Metric.__dataclass_fields__.keys()}
        return cls(metric.name, metric.words, metric, label_types=(Groups,), **shared)

    def measure(self, binding: Binding) -> Measure:
        return Clustered(self.of_rows, binding)


class Clustered(GroupMeasure):
    """Totals: the members' own, then the weight of those that cannot be labeled and of all."""

    def __init__(self, metric: Metric, binding: Binding) -> None:
        super().__init__(metric.name, binding)
        if metric.needs_model and self.members.outputs.kind == "none":
            raise FewlabelsError(
                f'{metric.name} needs predictions, and "{self.outputs.name}" only ranks. Name '
                "their column with prediction= (--prediction) when you make the study."
            )
        self._metric, sizes = metric, self.members.sizes
        self.inner = metric.measure(
            replace(
                binding,
                label_type=self.groups.member,
                outputs=self.members.outputs,
                weight=np.repeat(self.weight, sizes),
                d=None if binding.d is None else np.repeat(binding.d, sizes),
                first_outputs=None,
                weightless_classes=False,
            )
        )
        for name in ("limits", "direction", "undefined", "averages_classes", "needs_model"):
            setattr(self, name, getattr(self.inner, name))
        self.n_totals, self.has_thin_ratios = self.inner.n_totals + 2, self.inner.has_thin_ratios

    def imagining(self, prediction: Codes, weight: Floats) -> Measure:
        own = self.members.outputs
        if own.kind != "none":
            own = replace(own, prediction=member_codes(prediction)[0].astype(own.prediction.dtype))
        members = replace(self.members, outputs=own)
        outputs = replace(self.outputs, prediction=prediction, members=members)
        return Clustered(self._metric, replace(self.binding, outputs=outputs, weight=weight))

    def _labeled(self, rows: Ints, labels: Codes) -> tuple[Ints, Ints, Codes, Bools]:
        """As `expand`, with any label in place of a lacking one, and which are not lacking."""
        members, owners, codes = self.expand(rows, labels)
        is_known = ~np.isnan(codes)
        return (
            members,
            owners,
            np.where(is_known, codes, self.members.outputs.prediction[members]),
            is_known,
        )

    def totals(self, tally: Tally) -> Floats:
        members, owners, codes, is_known = self._labeled(self.numbers(tally.rows), tally.labels)
        mass = tally.mass[:, owners]
        weighted = mass * self.inner.weight[members]
        own = self.inner.totals(Tally(members, codes, mass * is_known))
        return np.append(own, [weighted[~is_known].sum(), weighted.sum()])

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        members, _, codes, is_known = self._labeled(rows := self.numbers(rows), labels)
        return self.by_group(
            rows, self.inner.contributions(members, codes, gradient[:-2]) * is_known
        )

    def formula(self, totals: Array) -> Array:
        return self.inner.formula(totals[..., :-2])

    def gradient(self, totals: Floats) -> Floats:
        return np.append(self.inner.gradient(totals[:-2]), [0, 0])

    def feasible(self, totals: Floats, known: Floats) -> Floats:
        own = self.inner.feasible(totals[:-2], known[:-2])
        return np.append(own, np.maximum(totals, known)[-2:])

    def joint_move(self, own: Floats, other: Floats) -> Floats:
        return np.append(self.inner.joint_move(own[:-2], other[:-2]), own[-2:])

    def bounds(self, known: Floats, unknown: Floats) -> tuple[float, float]:
        return self.inner.bounds(known[:-2], np.repeat(unknown, self.members.sizes))

    def scope(self) -> Bools:
        return self.by_group(self.numbers(slice(None)), self.inner.scope().astype(float)) > 0

    def ratio_bias(self, totals: Floats, known: Floats, unbiased: Floats) -> tuple[float, float]:
        return self.inner.ratio_bias(totals[:-2], known[:-2], unbiased[:-2])

    def averaged(self, totals: Floats) -> Bools:
        return self.inner.averaged(totals[:-2])

    def caveats(self, totals: Floats) -> list[str]:
        notes = self.inner.caveats(totals[:-2])
        if totals[-2] > 0:
            notes.append(
                f"About {totals[-2] / totals[-1]:.1%} of the groups' rows cannot be labeled "
                '("can\'t tell"), and this figure describes the others.'
            )
        return notes

    def own_trait(self, rows: Ints, labels: Codes) -> Floats:
        """How far the labels are from the predictions."""
        members, _, codes, _ = self._labeled(rows, labels)
        away = self.groups.distances(codes, self.members.outputs.prediction[members])
        trait: Floats = self.by_group(rows, away) / np.sqrt(self.members.sizes[rows])
        return trait
