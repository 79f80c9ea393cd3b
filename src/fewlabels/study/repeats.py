"""A repeated output had no chance in the rounds so far, so it must stay a repeat."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.snapshot.systems import originals
from fewlabels.store import draws
from fewlabels.study.file import StudyFile


@contextmanager
def keeping_repeats(file: StudyFile, change: str) -> Iterator[None]:
    """Use it within the change's transaction."""
    before = originals(file)
    yield
    after = originals(file)
    if (n_rows := np.count_nonzero(after != after[before])) and draws.count_rounds(file.database):
        raise FewlabelsError(
            f"{change} would tell apart rows ({n_rows:,}) that the study has taken for equal to "
            "others, and so never draws. Make a new study that has it from the start."
        )
