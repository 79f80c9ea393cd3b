"""Overlap: a random share of the rows goes to a second labeler."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fewlabels.store import draws
from fewlabels.store.draws import DrawRecord
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.keys import row_key
from fewlabels.study.streams import OVERLAP_STREAM


def queue_second_opinions(file: StudyFile, first_shown: Sequence[DrawRecord]) -> None:
    """The choice depends on the row alone, so no answer and no labeler can sway it."""
    settings = file.settings
    if not settings.overlap:
        return
    seconds = [
        DrawRecord(*draw[:3], settings.overlap, row_key(settings.code, draw.row, "second"))
        for draw in first_shown
        if np.random.default_rng([settings.rng, OVERLAP_STREAM, draw.row]).random()
        < settings.overlap
    ]
    draws.add_draws(file.database, [draw._replace(pile="second") for draw in seconds])


def mixed(firsts: list[DrawRecord], seconds: list[DrawRecord]) -> list[DrawRecord]:
    """Each in its own order, so that a labeler cannot tell which rows are checked."""
    if not seconds:
        return firsts
    is_second = np.arange(len(firsts) + len(seconds)) < len(seconds)
    np.random.default_rng(seconds[0].row).shuffle(is_second)
    piles = iter(firsts), iter(seconds)
    return [next(piles[which]) for which in is_second.tolist()]
