"""Who gave an answer."""

from __future__ import annotations

from typing import Any

from fewlabels.store.progress import labeler_names
from fewlabels.store.standing import person
from fewlabels.study.file import StudyFile


def known_name(file: StudyFile, labeler: Any) -> str | None:
    """As the study already spells it, whatever capitals or spaces were typed this time."""
    if labeler is None:
        return None
    name, names = str(labeler), labeler_names(file.database)
    if name in names:
        return name
    return next((known for known in names if person(known) == person(name)), name)
