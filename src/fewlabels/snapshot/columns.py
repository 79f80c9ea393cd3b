"""A study's columns as the user names them, and their slices."""

from __future__ import annotations

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.snapshot.quantity import Slice
from fewlabels.snapshot.rows import StudyRows
from fewlabels.snapshot.slicing import Bins, cut
from fewlabels.values.text import find_name, listed


def study_column(study: StudyRows, name: str) -> str:
    names = study.column_names
    if (found := find_name(str(name), names)) is None:
        raise FewlabelsError(
            f'This study has no column "{name}"; it has {listed(names, 30)}. '
            "To carry another of the pool's columns, make the study with keep= (--keep)."
        )
    return found


def study_slices(study: StudyRows, column: str, bins: Bins = None) -> list[Slice]:
    name = study_column(study, column)
    size = np.sum([study.frame(number).d for number in range(study.n_frames)], axis=0)
    names, of_row = cut(study.column(name), name, size, bins)
    return [Slice(name, of_row == number) for number, name in enumerate(names)]
