"""One frame for several questions: it is drawn for the first, and then read as each one needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import FrameTable, PoolSample
from fewlabels.pool.sampling.pairs import by_class
from fewlabels.pool.sampling.survey import Survey
from fewlabels.records import ROLES


def with_questions(
    first: PoolSample, others: Sequence[FrameTable], surveys: Sequence[Survey]
) -> PoolSample:
    """Labelers see only what every question would let them see."""
    if not others:
        return first
    every = [first, *others]
    columns = {name: one.table[name] for one in reversed(every) for name in one.table.column_names}
    own: dict[str, pa.ChunkedArray] = {}
    for one in every:
        for name in {model.prediction for model in one.roles.models}:
            if not own.setdefault(name, one.table[name]).equals(one.table[name]):
                raise FewlabelsError(
                    f'Two questions read the column "{name}" in different ways. Give each its own.'
                )
    needed = {name for one in every for name in one.label_type.shown_columns}
    show = tuple(
        name
        for name in dict.fromkeys(name for one in every for name in one.roles.show)
        if name in needed or all(_shows(one.roles.show, name) for one in every)
    )
    features = tuple(n for n in first.roles.features if all(n in o.roles.features for o in others))
    first = replace(
        first,
        table=pa.table(columns | own),
        roles=replace(first.roles, show=show, features=features),
    )

    def sample_for(one: FrameTable, survey: Survey) -> PoolSample:
        models = list(one.roles.models)
        if models and not models[0].is_judge:  # as for any model that the frame was not drawn by
            counts = survey.rows_by_prediction()
            models[0] = replace(models[0], counts=by_class(counts, one.label_type.classes))
        own = {role.name: getattr(one.roles, role.name) for role in ROLES if role.is_output}
        roles = replace(first.roles, models=tuple(models), **own)
        notes = tuple(note for note in one.notes if note not in first.notes)
        return replace(
            first, roles=roles, label_type=one.label_type, positive=one.positive, notes=notes
        )

    return replace(first, other_questions=tuple(map(sample_for, others, surveys)))


def _shows(shown: Sequence[str], name: str) -> bool:
    return any(name == one or name.startswith(f"{one}.") for one in shown)
