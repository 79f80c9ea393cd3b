"""A study as if a judge that it has run were one of its models, to measure that judge."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from fewlabels.errors import FewlabelsError
from fewlabels.records import Beliefs, Fit, History, ModelColumns, Outputs
from fewlabels.snapshot.quantity import Quantity
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.text import find_name


def with_named_judges(snapshot: Snapshot, quantity: Quantity) -> Snapshot:
    """The snapshot itself, unless the quantity's model or baseline is such a judge."""
    named = [str(name) for name in (quantity.model, quantity.baseline) if name is not None]
    if not named or (verdicts := snapshot.verdicts) is None:
        return snapshot
    judges = [judge for judge in verdicts.judges if find_name(judge.name, named)]
    return _JudgeView(snapshot, judges) if judges else snapshot


class _JudgeView(Snapshot):
    def __init__(self, snapshot: Snapshot, judges: list[Outputs]) -> None:
        if snapshot.label_type.of_pool_rows is not snapshot.label_type:
            raise FewlabelsError("A judge's agreement is not measured in a study of groups.")
        cached = ("evidence", "_without_reviews")
        vars(self).update({name: x for name, x in vars(snapshot).items() if name not in cached})
        self._whole, self._judges, roles = snapshot, judges, snapshot.settings.roles
        models = (*roles.models, *(ModelColumns(judge.name, is_judge=True) for judge in judges))
        self._settings = replace(snapshot.settings, roles=replace(roles, models=models))
        self.last_verdict = 0

    def outputs(self, model: int = 0) -> Outputs:
        own = model - len(self._whole.model_names)
        return self._whole.outputs(model) if own < 0 else self._judges[own]

    def history(self, last_event: int | None = None) -> History:
        """With the judged rows alone standing for the pool, as no other row has a verdict.

        Beliefs are left out: a round before the judge's would have some about rows it never saw.
        """
        history, verdicts = self._whole.history(last_event), self._whole.verdicts
        frame, none = history.frames[-1], Beliefs.none(self.n_rows)
        if verdicts is None or verdicts.asked[frame.d > 0].all():
            return history

        @cache
        def fit(number: int) -> Fit:
            phase = (own := history.fit(number)).phase
            return replace(own, beliefs=none, phase=phase and replace(phase, before=none, share=1))

        judged = replace(frame, d=frame.d * verdicts.weight, sample=frame.sample + 1)
        return replace(history, frames=(*history.frames, judged), fit=fit, correction=None)
