"""Labels that the user vouches are a uniform random sample of the pool: a round with no beliefs."""

from __future__ import annotations

import numpy as np

from fewlabels.inference.drawing import Draw
from fewlabels.records import Beliefs, Fit
from fewlabels.store import designs, draws, events
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.keys import row_key


def count_as_round(file: StudyFile, rows: list[int]) -> None:
    """The round is dated before every label, since the sample was drawn from the whole pool.

    Rows vouched for earlier stay in their own round, so a file that has grown counts once.
    """
    database, frame = file.database, file.frame()
    sample = np.setdiff1d(rows, draws.random_sample_rows(database))
    if not len(sample):
        return
    scale = len(sample) / float(frame.d.sum())
    draw = Draw(sample, np.minimum(1, scale * frame.d[sample]), scale)
    frame_number = file.n_frames - 1
    uniform = Fit(Beliefs.none(len(frame.d)), frame.d)
    fit = designs.write_fit(database, uniform, frame_number, events.last_event(database))
    keys = [row_key(file.settings.code, row) for row in sample.tolist()]
    draws.write_round(database, frame_number, fit, draw, keys, is_random_sample=True)
