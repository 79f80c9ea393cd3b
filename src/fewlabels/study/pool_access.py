"""Reading the address that a study has stored, which whoever made the file has chosen."""

from __future__ import annotations

from typing import Any

from fewlabels.pool.sampling.origin import OutOfReach
from fewlabels.study.file import StudyFile


def pool_to_read(file: StudyFile) -> Any:
    """The pool or index itself while it is at hand, or else its address."""
    origin = file.settings.origin
    if file.pool is not None:
        return file.pool
    if origin.source is None:
        raise OutOfReach(f"The {origin.noun} was in the memory of the process that made the study.")
    return origin.source
