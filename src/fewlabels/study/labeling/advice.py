"""What is worth saying when rows are asked for."""

from __future__ import annotations

import logging

from fewlabels.methods.base import Method
from fewlabels.snapshot.targets import study_method
from fewlabels.store import draws
from fewlabels.study.file import StudyFile

LARGE_BATCH = 300
SAVED_BY_THREE = 0.1  # of the labels; see docs/benchmarks.md

_log = logging.getLogger("fewlabels")


def advise_on_batch(file: StudyFile, n_rows: int) -> None:
    """Call this once the rows are handed out. It speaks only of a study's first batch."""
    is_first = draws.count_shown(file.database) == n_rows
    learns = type(study_method(file)).believe is not Method.believe
    if is_first and learns and LARGE_BATCH <= n_rows <= file.n_rows / 2:
        _log.warning(
            "These %s rows were chosen before any was labeled. As three smaller batches, with the "
            "labels told after each, the same margin typically takes about %s fewer. You can "
            "stop a third of the way down, tell those labels, and ask again.",
            f"{n_rows:,}",
            f"{SAVED_BY_THREE * n_rows:,.0f}",
        )
