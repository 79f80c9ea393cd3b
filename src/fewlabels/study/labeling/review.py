"""Choosing labeled rows for an expert."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.inference.drawing import Wave, draw_wave
from fewlabels.inference.review.phases import labeled_frame, review_weights
from fewlabels.snapshot.systems import originals
from fewlabels.snapshot.targets import targets
from fewlabels.store import draws, phases, progress
from fewlabels.store.draws import DrawRecord
from fewlabels.store.standing import person
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.keys import row_key
from fewlabels.study.streams import REVIEW_STREAM

SMALLEST_ROUND = 25


@contextmanager
def reviews_due(file: StudyFile, n: int, labeler: str | None) -> Iterator[list[DrawRecord]]:
    """In a transaction. Fewer only when every row that others labeled has gone to review.

    The reviewer's own rows keep their place in the queue, for another reviewer.
    """
    database, own = file.database, _own_rows(file, labeler)
    key_of = partial(row_key, file.settings.code, pile="review")
    while True:
        number, short = phases.count_review_waves(database), n - len(_waiting(file, n, own))
        size = max(short, SMALLEST_ROUND)
        wave = _draw(file, size, number, own) if short else None  # slow, so before the lock
        with database.writing():
            if phases.count_review_waves(database) == number:  # or someone else drew first
                if wave is not None:
                    phases.write_review_wave(database, wave, key_of)
                if len(waiting := _waiting(file, n, own)) == n or (short and wave is None):
                    yield waiting
                    return


def _own_rows(file: StudyFile, reviewer: str | None) -> list[int]:
    answered = progress.rows_by_labeler(file.database)
    if reviewer is None and answered:
        raise FewlabelsError(
            "Nobody may review their own answers, so say who is reviewing: add --labeler NAME "
            "(labeler=)."
        )
    return [
        row for name, rows in answered.items() if person(name) == person(reviewer) for row in rows
    ]


def _waiting(file: StudyFile, n: int, own: list[int]) -> list[DrawRecord]:
    database, skipped = file.database, set(own)
    with database.reading():
        due = [*draws.expired(database, file.n_rows, "review"), *draws.queued(database, "review")]
    return [draw for draw in due if draw.row not in skipped][:n]


def require_labels(file: StudyFile) -> None:
    file.label_type.require("review")
    if not file.snapshot().before_review.evidence.shares:
        raise FewlabelsError(
            "A review checks answers to rows that were drawn at random, and there are none yet. "
            "Ask for rows without --review (review=True), and label those first."
        )
    if file.snapshot().before_review.evidence.unreached.any():
        raise FewlabelsError(
            "The rows that were added last have no answers to review yet. Ask for rows without "
            "--review (review=True), and label those first."
        )


def _draw(file: StudyFile, size: int, number: int, own: list[int]) -> Wave | None:
    require_labels(file)
    snapshot = file.snapshot()
    first, outputs = snapshot.before_review, snapshot.outputs()
    kinds = snapshot.label_type.indicators(outputs.prediction)
    is_own = originals(snapshot) == np.arange(snapshot.n_rows)
    frame = labeled_frame(first.evidence, kinds, outputs.confidence(), is_own)
    available = frame.d > 0
    if not np.delete(available, own).any():
        raise FewlabelsError(
            "You labeled all of these rows yourself, and nobody may review their own answers. "
            "Have someone else review them."
        )
    available[[draw.row for draw in snapshot.review_draws]] = False
    # The reviewer's own rows are drawn too: with no chance, they would bias the estimate.
    if not np.delete(available, own).any():
        return None
    weights = review_weights(targets(first), first.expert_beliefs(), frame)
    rng = np.random.default_rng([snapshot.settings.rng, REVIEW_STREAM, number])
    order = frame.stratum.astype(np.float64)
    return draw_wave(weights, available, size, order, rng)._replace(frame=frame)
