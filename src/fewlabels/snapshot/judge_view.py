"""A study as if a judge that it has run were one of its models, to measure that judge."""

from __future__ import annotations

from dataclasses import replace

from fewlabels.records import Beliefs, Floats, Frame, History, ModelColumns, Outputs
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
        snapshot.label_type.require("judge's agreement")
        cached = ("evidence", "_without_reviews")
        vars(self).update({name: x for name, x in vars(snapshot).items() if name not in cached})
        self._whole, self._judges, roles = snapshot, judges, snapshot.settings.roles
        models = (*roles.models, *(ModelColumns(judge.name, is_judge=True) for judge in judges))
        self._settings = replace(snapshot.settings, roles=replace(roles, models=models))
        self.last_verdict = 0

    def outputs(self, model: int = 0) -> Outputs:
        own = model - len(self._whole.model_names)
        return self._whole.outputs(model) if own < 0 else self._judges[own]

    def frame(self, number: int | None = None) -> Frame:
        """The judged rows stand for the pool, as no other row has a verdict."""
        frame, verdicts = self._whole.frame(number), self._whole.verdicts
        if verdicts is None or verdicts.asked[frame.d > 0].all():
            return frame
        return _weighted(frame, verdicts.weight)

    def history(self, last_event: int | None = None) -> History:
        """Each round is drawn from the rows that were judged by then.

        Beliefs are left out: a round before the judge's would have some about rows it never saw.
        """
        history, last = self._whole.history(last_event), self.frame()
        if last is self._whole.frame():
            return history
        none, frames = Beliefs.none(self.n_rows), []
        for round_ in history.rounds:
            phase = history.fit(round_.fit).phase
            frames.append(_weighted(history.frames[round_.frame], phase.factor if phase else 1))
        return replace(
            history,
            frames=(*frames, last),
            rounds=tuple(replace(one, frame=n) for n, one in enumerate(history.rounds)),
            fit=lambda number: replace(history.fit(number), beliefs=none, phase=None),
            correction=None,
        )


def _weighted(frame: Frame, factor: Floats | int) -> Frame:
    """A sample number above 0 says that the pool may hold kinds of row that the frame lacks."""
    return replace(frame, d=frame.d * factor, sample=1)
