"""Running the study's method: for the next round, and to correct a large one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fewlabels.inference.design import for_one_draw
from fewlabels.inference.totals import counted
from fewlabels.methods.base import cross_fit
from fewlabels.methods.threads import one_blas_thread
from fewlabels.records import Fit, Frame, Labels
from fewlabels.snapshot.targets import study_method, study_task
from fewlabels.store import designs, events, parts, phases
from fewlabels.study.file import StudyFile
from fewlabels.study.reframing import read_fresh_frame, store_fresh_frame
from fewlabels.study.streams import CORRECTION_STREAM, FIT_STREAM

FEWEST_ANSWERS = 100  # fewer teach too little to pay for the fits
GROWTH = 1.5  # of an unfinished round's answers, from one correction to the next


def refit(file: StudyFile, learned: Fit | None = None) -> None:
    """Store a fit of the labels so far, unless there is one. Others can write meanwhile.

    A method may first want a new frame. It then goes on from the fit that it had `learned`.
    """
    database = file.database
    with database.reading():
        frame, last = file.n_frames - 1, events.last_event(database)
        latest = designs.latest_fit(database)
        seen, n_parts = phases.last_verdict(database), parts.count_parts(database)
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


def correct_large_rounds(file: StudyFile) -> None:
    """Call this after answers are recorded, outside any transaction.

    A round's estimate subtracts the beliefs that it was drawn with. Those of a large one knew
    little, so better ones are stored as its answers arrive. Later rounds' labels are never used:
    those rounds were steered by these answers, and the estimate would be biased.
    """
    for question in file.questions():
        _correct(question)


def _correct(file: StudyFile) -> None:
    if not (numbers := designs.open_rounds(file.database, FEWEST_ANSWERS)):
        return
    snapshot = file.snapshot()
    history, method = snapshot.history(), study_method(snapshot)
    labels, learned = history.labels, {one.round: one.n_answers for one in snapshot.corrections}
    answered, seeds = np.zeros((2, snapshot.n_rows), bool)
    answered[labels.rows], seeds[labels.rows] = True, labels.is_seed
    for number in numbers:
        round_ = history.rounds[number]
        own = round_.rows[counted(round_, answered, seeds)]
        due = min(GROWTH * learned.get(number, 0), len(round_.rows))
        n_before = np.count_nonzero(~snapshot.is_outside()[round_.answered_before])
        is_due = len(own) >= max(FEWEST_ANSWERS, int(n_before), due)
        if not is_due or round_.frame != snapshot.n_frames - 1:
            continue
        # In the order of the rows, so that it does not matter how the answers arrived.
        _, keep, _ = np.intersect1d(
            labels.rows, np.append(own, round_.answered_before), return_indices=True
        )
        taught = Labels(labels.rows[keep], labels.values[keep], labels.is_seed[keep])
        rng = np.random.default_rng([snapshot.settings.rng, CORRECTION_STREAM, number])
        task = study_task(snapshot)
        if history.fit(round_.fit).phase is None:  # a later judge was sure to see the round's rows
            task = replace(task, verdicts=None)
        with one_blas_thread():
            beliefs = cross_fit(method, task, taught, own, rng)
        if beliefs is not None and np.isfinite(beliefs.probability + beliefs.labels).all():
            with file.database.writing():
                designs.write_correction(
                    file.database, number, snapshot.last_event, len(own), beliefs
                )
