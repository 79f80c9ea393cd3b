"""Labels that the user vouches are a random sample of the pool: a round with no beliefs.

Such a round is dated before every label, since the sample was drawn from the whole pool.
"""

from __future__ import annotations

import numpy as np

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.inference.drawing import Draw
from fewlabels.methods.survey import is_survey, survey_fit
from fewlabels.records import Beliefs, Fit, Ints
from fewlabels.store import designs, draws, events
from fewlabels.study.additions.designs import ROUNDING, Design
from fewlabels.study.additions.seed_files import GivenLabels
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.keys import row_key
from fewlabels.study.streams import SURVEY_STREAM


def count_as_round(file: StudyFile, given: GivenLabels, rows: list[int]) -> None:
    """A uniform sample. Rows of an earlier one stay there, so a file that has grown counts once."""
    frame, surveyed, sample = file.frame(), list[Ints](), np.unique(np.array(rows, np.intp))
    snapshot = file.snapshot()
    for record, round_ in zip(snapshot.rounds, snapshot.history().rounds, strict=True):
        if is_survey(file.fit(record.fit)):
            surveyed.append(round_.rows)
        elif record.vouched:
            sample = np.setdiff1d(sample, round_.rows)
    if not len(sample):
        return
    scale = len(sample) / float(frame.d.sum())
    for earlier in surveyed:
        _require_apart(given, sample, earlier, scale * len(earlier))
    draw = Draw(sample, np.minimum(1, scale * frame.d[sample]), scale)
    _write(file, Fit(Beliefs.none(len(frame.d)), frame.d), draw)


def count_as_survey(file: StudyFile, given: GivenLabels, rows: list[int], design: Design) -> None:
    """A sample with known probabilities or strata. Given again, it still counts once."""
    if not rows:
        raise FewlabelsError(f"{given.name}: there are no labels. Give the whole sample.")
    frame, snapshot = file.frame(), file.snapshot()
    # In random order, as the variance within a stratum is taken from neighbours in the queue.
    sample = np.random.default_rng([file.settings.rng, SURVEY_STREAM]).permutation(np.unique(rows))
    chances = design.chances(file, given, sample)
    fit, history = survey_fit(frame, *chances), snapshot.history()
    for record, round_ in zip(snapshot.rounds, history.rounds, strict=True):
        if record.vouched and set(round_.rows.tolist()) == set(rows):
            before = round_.probability / history.frames[round_.frame].d[round_.rows]
            if np.allclose(before, chances.of_row[round_.rows], rtol=ROUNDING, atol=0):
                return
    earlier = np.unique(np.array([draw.row for draw in snapshot.draws], np.intp))
    _require_apart(given, sample, earlier, float(chances.of_row[earlier].sum()))
    if fit.weights[sample].max() > 1 + 1e-9:
        raise FewlabelsError(
            f"{given.name}: some of these rows stand for more of the pool in this study's frame "
            f"than in the sample. {NOTHING_RECORDED}\nAdd the sample to a new study, before any "
            "row is drawn."
        )
    _write(file, fit, Draw(sample, np.minimum(fit.weights[sample], 1), 1.0))


def _require_apart(given: GivenLabels, sample: Ints, earlier: Ints, expected: float) -> None:
    """Two rounds that are much the same sample would look like twice the evidence."""
    shared = len(np.intersect1d(sample, earlier))
    if shared > expected + 4 * np.sqrt(expected) + 4 or shared == len(sample) == len(earlier):
        raise FewlabelsError(
            f"{given.name}: {shared:,} of these rows are in an earlier sample of this study, more "
            f"than two separate draws would share. {NOTHING_RECORDED}\nIf the sample has grown or "
            "its probabilities were wrong, give it to a new study."
        )


def _write(file: StudyFile, fit: Fit, draw: Draw) -> None:
    database, frame = file.database, file.n_frames - 1
    for view in file.questions():
        number = designs.write_fit(view.database, fit, frame, events.last_event(database))
    keys = [row_key(file.settings.code, row) for row in draw.rows.tolist()]
    draws.write_round(database, frame, number, draw, keys, is_random_sample=True)
