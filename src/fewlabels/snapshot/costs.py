"""What each row costs to label."""

from __future__ import annotations

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.methods.registry import make_method
from fewlabels.records import Floats
from fewlabels.snapshot.columns import study_column
from fewlabels.snapshot.members import pool_column, sizes_of
from fewlabels.snapshot.rows import StudyRows
from fewlabels.values.columns import CellError, to_numbers
from fewlabels.values.text import quoted

CHEAPEST = 0.02  # of the mean cost: even an empty row takes a moment


def row_costs(study: StudyRows) -> Floats | None:
    """A group's is the sum of its rows'. A row that was added without one costs the mean."""
    if (name := study.settings.cost) is None:
        return None

    def read() -> Floats:
        costs = _given(study, name)
        is_known = np.isfinite(costs) & (costs >= 0)
        mean = float(costs[is_known].mean())
        return np.where(is_known, costs, mean).clip(CHEAPEST * mean)

    return study.remembered("cost", read)


def require_costs(study: StudyRows) -> None:
    """Of a new study."""
    settings = study.settings
    if (name := settings.cost) is None:
        return
    if not make_method(settings.method, settings.method_options).uses_costs:
        raise FewlabelsError(
            f'The method "{settings.method}" draws by its own rule. Leave out cost= (--cost), or '
            'use the method "auto".'
        )
    costs = _given(study, name)
    is_bad = ~(np.isfinite(costs) & (costs >= 0))
    if is_bad.any() or not costs.any():
        id_ = study.cells(int(is_bad.argmax()))(settings.roles.id)
        raise FewlabelsError(
            f'Id {quoted(id_)} has the cost {costs[is_bad.argmax()]:g} in "{name}". Give every row '
            "a cost of 0 or more, and some a cost above 0."
        )


def _given(study: StudyRows, name: str) -> Floats:
    name = study_column(study, name)
    try:
        costs = to_numbers(pool_column(study, name), name=name).astype(np.float64)
    except CellError as error:
        raise error.at(f'The costs in "{name}"') from None
    if name not in study.label_type.member_columns:
        return costs * sizes_of(study, range(study.n_rows))
    owners = np.repeat(np.arange(study.n_rows), sizes_of(study, range(study.n_rows)))
    return np.bincount(owners, costs, study.n_rows).astype(np.float64)
