"""What each row costs to label."""

from __future__ import annotations

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.methods.registry import make_method
from fewlabels.records import Floats
from fewlabels.snapshot.columns import study_column
from fewlabels.snapshot.members import member_column, owners
from fewlabels.snapshot.rows import StudyRows
from fewlabels.values.columns import to_numbers

CHEAPEST = 0.02  # of the mean cost: even an empty row takes a moment


def row_costs(study: StudyRows) -> Floats | None:
    """A group's is the sum of its rows'. A row from outside the pool may cost the mean."""
    if (name := study.settings.roles.cost) is None:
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
    if (name := settings.roles.cost) is None:
        return
    if not make_method(settings.method, settings.method_options).uses_costs:
        raise FewlabelsError(
            f'The method "{settings.method}" draws by its own rule. Leave out cost= (--cost), or '
            'use the method "auto".'
        )
    if not _given(study, name).any():
        raise FewlabelsError(f'Every cost in "{name}" is 0. Give some a cost above 0.')


def _given(study: StudyRows, name: str) -> Floats:
    costs = to_numbers(member_column(study, study_column(study, name))).astype(np.float64)
    return np.bincount(owners(study), costs, study.n_rows).astype(np.float64)
