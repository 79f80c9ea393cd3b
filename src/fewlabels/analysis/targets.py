"""What a study spends its labels on."""

from __future__ import annotations

import numpy as np

from fewlabels.analysis.differences import make_difference, model_names
from fewlabels.analysis.measures import make_measure
from fewlabels.analysis.slicing import Bins, Slices, cut
from fewlabels.errors import FewlabelsError
from fewlabels.metrics.measure import Measure
from fewlabels.records import Bools
from fewlabels.store import designs, rows
from fewlabels.study.file import StudyFile
from fewlabels.values.text import find_name, listed


def targets(file: StudyFile) -> tuple[Measure, ...]:
    """The study's metrics on the whole pool, and then on each slice that it aims at."""
    measures = _measures(file, None)
    if (column := file.settings.aim_by) is not None:
        slices = study_slices(file, column)
        for number in range(len(slices.names)):
            measures += _measures(file, slices.of_row == number)
    return tuple(measures)


def _measures(file: StudyFile, within: Bools | None) -> list[Measure]:
    settings = file.settings
    if not settings.aim_at_difference:
        return [make_measure(file, metric, within=within) for metric in settings.metrics]
    first, *others = model_names(file)
    return [
        make_difference(file, metric, model=model, baseline=first, within=within)
        for metric in settings.metrics
        for model in others or [first]  # a lone model is refused there
    ]


def study_column(file: StudyFile, name: str) -> str:
    names = rows.column_names(file.database)
    if (found := find_name(str(name), names)) is None:
        raise FewlabelsError(
            f'This study has no column "{name}"; it has {listed(names, 30)}. '
            "To carry another of the pool's columns, make the study with keep= (--keep)."
        )
    return found


def study_slices(file: StudyFile, column: str, bins: Bins = None) -> Slices:
    name, frames = study_column(file, column), range(designs.count_frames(file.database))
    size = np.sum([file.frame(number).d for number in frames], axis=0)
    return cut(file.column(name), name, size, bins)
