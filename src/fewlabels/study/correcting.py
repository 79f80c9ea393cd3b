"""Letting a large round's own answers improve its estimate.

A round's estimate subtracts the beliefs that it was drawn with. Those of a large one knew little,
so better ones are stored as its answers arrive. Later rounds' labels are never used: those rounds
were steered by these answers, and the estimate would be biased.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fewlabels.inference.totals import counted
from fewlabels.methods.cross_fitting import cross_fit
from fewlabels.methods.threads import one_blas_thread
from fewlabels.records import Labels
from fewlabels.snapshot.targets import study_method, study_task
from fewlabels.store import corrections
from fewlabels.study.file import StudyFile
from fewlabels.study.streams import CORRECTION_STREAM

FEWEST_ANSWERS = 100  # fewer teach too little to pay for the fits
GROWTH = 1.5  # of an unfinished round's answers, from one correction to the next


def correct_large_rounds(file: StudyFile) -> None:
    """Call this after answers are recorded, outside any transaction."""
    for question in file.questions():
        _correct(question)


def _correct(file: StudyFile) -> None:
    if not (numbers := corrections.open_rounds(file.database, FEWEST_ANSWERS)):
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
                corrections.write_correction(
                    file.database, number, snapshot.last_event, len(own), beliefs
                )
