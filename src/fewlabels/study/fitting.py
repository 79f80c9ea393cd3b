"""Running the study's method on the labels so far."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fewlabels.inference.design import for_one_draw
from fewlabels.methods.threads import one_blas_thread
from fewlabels.records import Fit, Frame
from fewlabels.snapshot.targets import study_method, study_task
from fewlabels.store import designs, events, parts, verdicts
from fewlabels.study.file import StudyFile
from fewlabels.study.reframing import read_fresh_frame, store_fresh_frame
from fewlabels.study.streams import FIT_STREAM


def refit(file: StudyFile, learned: Fit | None = None) -> None:
    """Store a fit of the labels so far, unless there is one. Others can write meanwhile.

    A method may first want a new frame. It then goes on from the fit that it had `learned`.
    """
    database = file.database
    with database.reading():
        frame, last = file.n_frames - 1, events.last_event(database)
        latest = designs.latest_fit(database)
        seen, n_parts = verdicts.last_verdict(database), parts.count_parts(database)
        if latest and latest[1:] == (frame, last, seen, n_parts):
            return
        views = file.questions()
        snapshots = [view.snapshot() for view in views]
        previous = [learned or (latest and view.fit(latest.number)) for view in views]
    fits = []
    for snapshot, before in zip(snapshots, previous, strict=True):
        method, task = study_method(snapshot), study_task(snapshot)
        labels = snapshot.replay.labels()
        rng = np.random.default_rng([snapshot.settings.rng, FIT_STREAM, frame, last])
        with one_blas_thread():
            fits.append(_checked(method.fit(task, labels, before, rng), task.frame))
    # A method that wants new frames is not offered to a study with several questions. A new frame
    # would be of the first pool alone.
    plan = None if learned or n_parts else method.next_frame(task, labels, before, fits[-1])
    fresh = None if plan is None else read_fresh_frame(file, plan, task, labels, rng)
    with file.adding():
        if designs.latest_fit(database) != latest:
            return
        if fresh is None:
            for view, fit in zip(views, for_one_draw(fits), strict=True):
                designs.write_fit(view.database, fit, frame, last, seen, n_parts)
            return
        if file.n_frames - 1 == frame and not parts.count_parts(database):
            store_fresh_frame(file, fresh)
    refit(file, fits[-1])


def _checked(fit: Fit, frame: Frame) -> Fit:
    """Hold every method to what the estimate rests on, before anything is drawn."""
    weights = fit.weights[frame.d > 0]
    beliefs = fit.beliefs
    if not all(
        np.isfinite(array).all() for array in (weights, beliefs.labels, beliefs.probability)
    ):
        raise AssertionError("the method gave beliefs or weights that are not finite")
    if not (weights / weights.max()).astype(np.float32).min() > 0:
        raise AssertionError("the method gave a frame row no chance of being drawn")
    return replace(fit, weights=np.where(frame.d > 0, fit.weights / weights.max(), 0))
