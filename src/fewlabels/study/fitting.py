"""Running the study's method on the labels so far."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fewlabels.analysis.targets import targets
from fewlabels.methods.base import Method, Task
from fewlabels.methods.registry import make_method
from fewlabels.methods.threads import one_blas_thread
from fewlabels.records import Features, Fit, Frame
from fewlabels.store import designs, events
from fewlabels.study.file import StudyFile
from fewlabels.study.reframing import read_fresh_frame, store_fresh_frame, wants_fresh_frame

FIT_STREAM, DRAW_STREAM = 0, 1


def study_method(file: StudyFile) -> Method:
    return make_method(file.settings.method, file.settings.method_options)


def study_task(file: StudyFile) -> Task:
    with file.database.reading():
        settings, n_rows = file.settings, file.n_rows

        def features() -> Features:  # another process may have added rows since
            built = file.features()
            return Features(built.values[:n_rows], built.names, built.missing_share[:n_rows])

        return Task(
            tuple(map(file.outputs, range(len(settings.roles.models)))),
            len(settings.classes),
            file.frame(),
            targets(file),
            features,
            file.hint(),
            file.method_cache(),
        )


def refit(file: StudyFile, learned: Fit | None = None) -> None:
    """Store a fit of the labels so far, unless there is one. Others can write meanwhile.

    A method may first want a new frame. It then goes on from the fit that it had `learned`.
    """
    database = file.database
    with database.reading():
        frame, last = designs.count_frames(database) - 1, events.last_event(database)
        latest = designs.latest_fit(database)
        if latest and (latest.frame, latest.last_event) == (frame, last):
            return
        task, labels = study_task(file), file.replay().labels()
    previous = learned or (None if latest is None else file.fit(latest.number))
    if previous and not previous.state:  # as the fit of a vouched random sample has none
        previous = None
    method = study_method(file)
    rng = np.random.default_rng([file.settings.rng, FIT_STREAM, frame, last])
    with one_blas_thread():
        fit = _checked(method.fit(task, labels, previous, rng), task.frame)
    fresh = None
    if learned is None and wants_fresh_frame(method, task, labels, previous, fit):
        fresh = read_fresh_frame(file, method, task, labels, fit, rng)
    try:
        with database.writing():
            if designs.latest_fit(database) != latest:
                return
            if fresh is None:
                designs.write_fit(database, fit, frame, last)
                return
            if designs.count_frames(database) - 1 == frame:
                store_fresh_frame(file, fresh)
    except BaseException:
        file.forget()
        raise
    refit(file, fit)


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
