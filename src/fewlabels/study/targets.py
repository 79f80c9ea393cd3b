"""What a study spends its labels on."""

from __future__ import annotations

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.inference.measure import Measure
from fewlabels.records import Bools
from fewlabels.store import designs, rows
from fewlabels.study.differences import make_difference, model_names
from fewlabels.study.ledger import Ledger
from fewlabels.study.measures import make_measure
from fewlabels.study.slicing import Bins, Slices, cut
from fewlabels.values.text import find_name, listed


def targets(ledger: Ledger) -> tuple[Measure, ...]:
    """The study's metrics on the whole pool, and then on each slice that it aims at."""
    measures = _measures(ledger, None)
    if (column := ledger.settings.aim_by) is not None:
        slices = study_slices(ledger, column)
        for number in range(len(slices.names)):
            measures += _measures(ledger, slices.of_row == number)
    return tuple(measures)


def _measures(ledger: Ledger, within: Bools | None) -> list[Measure]:
    settings = ledger.settings
    if not settings.aim_at_difference:
        return [make_measure(ledger, metric, within=within) for metric in settings.metrics]
    first, *others = model_names(ledger)
    return [
        make_difference(ledger, metric, model=model, baseline=first, within=within)
        for metric in settings.metrics
        for model in others or [first]  # a lone model is refused there
    ]


def study_column(ledger: Ledger, name: str) -> str:
    names = rows.column_names(ledger.database)
    if (found := find_name(str(name), names)) is None:
        raise FewlabelsError(
            f'This study has no column "{name}"; it has {listed(names, 30)}. '
            "To carry another of the pool's columns, make the study with keep= (--keep)."
        )
    return found


def study_slices(ledger: Ledger, column: str, bins: Bins = None) -> Slices:
    name, frames = study_column(ledger, column), range(designs.count_frames(ledger.database))
    size = np.sum([ledger.frame(number).d for number in frames], axis=0)
    return cut(ledger.column(name), name, size, bins)
