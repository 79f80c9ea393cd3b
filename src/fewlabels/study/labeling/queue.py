"""Handing rows out: from the queue, and from a new round when the queue runs dry."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.inference.drawing import draw_round
from fewlabels.inference.parts import allot, by_part, cut_fit, expected_draws, needs
from fewlabels.methods.base import Method
from fewlabels.records import Bools
from fewlabels.snapshot.systems import systems_of
from fewlabels.snapshot.targets import study_method, targets
from fewlabels.store import designs, draws, events, parts
from fewlabels.store.designs import FitHeader
from fewlabels.store.draws import DrawRecord
from fewlabels.study.file import StudyFile
from fewlabels.study.fitting import refit
from fewlabels.study.labeling.keys import row_key
from fewlabels.study.labeling.left_rows import LeftBatches, take_back_gaps
from fewlabels.study.labeling.review import reviews_due
from fewlabels.study.shown import as_shown, screen, shows_outputs
from fewlabels.study.streams import DRAW_STREAM, OVERLAP_STREAM
from fewlabels.values.arguments import whole_number

LARGE_BATCH = 300
SAVED_BY_THREE = 0.1  # of the labels; see docs/benchmarks.md

_log = logging.getLogger("fewlabels")


def hand_out(
    file: StudyFile,
    n: int,
    labeler: str | None = None,
    blind: bool = True,
    review: bool = False,
    *,
    lease: float | None = None,
    wait_for_fit: bool = True,
) -> list[DrawRecord]:
    """Up to `n` rows that nobody else holds; fewer only when the frame has no more.

    With a `lease`, they return to the queue after that many seconds without an answer. Without
    `wait_for_fit`, a new round uses the last stored fit, however old.
    """
    n, labeler = whole_number(n, "The number of rows"), file.known_name(labeler)
    screen(file)
    with reviews_due(file, n, labeler) if review else _due(file, n, labeler, wait_for_fit) as due:
        return give(file, due, labeler, lease, blind)


@contextmanager
def _due(
    file: StudyFile, n: int, labeler: str | None, wait_for_fit: bool
) -> Iterator[list[DrawRecord]]:
    """In a transaction."""
    if wait_for_fit:  # the page has no time to work out which they are
        take_back_gaps(file, labeler)
    n_first = n - len(_second_opinions(file, n, labeler))
    must_fit = wait_for_fit and len(_waiting(file, n_first, labeler)) < n_first
    if must_fit and file.frame().is_whole_pool:  # otherwise a refit may bring a new frame
        must_fit = bool(_fresh_rows(file).any())
    while True:
        if must_fit:
            refit(file)
        with file.adding():
            seconds = _second_opinions(file, n, labeler)
            must_fit = not fill_queue(file, n - len(seconds), labeler)
            if not must_fit:
                firsts = _waiting(file, n - len(seconds), labeler, take=True)
                _queue_second_opinions(file, [draw for draw in firsts if draw.state == "queued"])
                yield _mixed(firsts, seconds)
                return


def give(
    file: StudyFile, due: list[DrawRecord], labeler: str | None, lease: float | None, blind: bool
) -> list[DrawRecord]:
    now, blind = time.time(), blind and not shows_outputs(file)
    terms: dict[str, Any] = {"state": "shown", "holder": labeler, "shown_at": now}
    terms["expires_at"] = None if lease is None else now + lease
    given = [draw._replace(**terms, blind=blind and draw.blind) for draw in due]
    for draw in given:
        draws.update_draw(file.database, draw)
    return given


def _second_opinions(file: StudyFile, n: int, labeler: str | None) -> list[DrawRecord]:
    """None for a labeler with no name, who may be the first one again."""
    if labeler is None or not file.settings.overlap:
        return []
    return draws.seconds_for(file.database, labeler, min(n, file.n_rows))


def queue_length(file: StudyFile) -> int:
    """Rows that can be handed out before a new round is needed."""
    return len(_waiting(file, file.n_rows))


def _waiting(
    file: StudyFile, n: int, labeler: str | None = None, take: bool = False
) -> list[DrawRecord]:
    """The next `n` draws to show. With `take`, those passed over on the way are marked."""
    database = file.database
    with database.reading():
        returned = draws.expired(database, min(n, file.n_rows), labeler=labeler)
        found = {draw.row: draw for draw in returned}
        left = LeftBatches(file, labeler)
        answered, shown = draws.answered_and_queued(database), draws.shown_and_queued(database)
        for draw in draws.queued(database):
            row, out = draw.row, shown.get(draw.row)
            if not (row in found or row in answered) and (not out or out in left):
                if len(found) >= n:
                    break
                found[row] = out or draw
            if take and found.get(row) is not draw:
                draws.update_draw(database, draw._replace(state="passed"))
    return list(found.values())


def _unanswered(file: StudyFile) -> Bools:
    """Frame rows that lack an answer to any question. A repeated output has its original's."""
    available = file.frame().d > 0
    if (systems := systems_of(file)) is not None:
        available &= ~systems.is_repeat
    available[events.answered_rows(file.database)] = False
    return available


def _fresh_rows(file: StudyFile) -> Bools:
    """Frame rows that are not answered, out or queued."""
    database = file.database
    with database.reading():
        fresh = _unanswered(file)
        taken = *draws.outstanding(database), *draws.queued(database)
    fresh[[draw.row for draw in taken]] = False
    return fresh


def next_round_size(file: StudyFile) -> int:
    """Seed labels do not count: they may be biased, so early answers still teach much. Nor do
    labels from before the last rows were added.
    """
    n_shown = draws.count_shown(file.database) - parts.shown_before_last(file.database)
    return study_method(file).next_round_size(n_shown)


def fill_queue(file: StudyFile, n: int, labeler: str | None = None) -> bool:
    """Draw rounds until `n` rows wait or none are left. False if a fit is needed first."""
    database, attempt = file.database, 0
    while (short := n - len(_waiting(file, n, labeler))) > 0 and _fresh_rows(file).any():
        latest = designs.latest_fit(database)
        if latest is None or not designs.is_of_every_row(database, latest):
            return False
        # Whole batches, so that the next round is drawn with this one's answers in hand.
        beyond = max(next_round_size(file) - short, 0)
        size = (short + n * math.ceil(beyond / n)) << attempt
        used, available = latest.number, _unanswered(file)
        if latest.n_parts:
            used = _write_cut_fit(file, latest, size, available, _fresh_rows(file))
        fit, number = designs.widened(file.fit(used), file.n_rows), draws.count_rounds(database)
        rng = np.random.default_rng([file.settings.rng, DRAW_STREAM, number])
        # Rows still out stay available: leaving them out would bias the round's total.
        draw = draw_round(fit.weights, available & (fit.weights > 0), size, fit.order, rng)
        code = file.settings.code
        keys = [row_key(code, row) for row in draw.rows.tolist()]
        draws.write_round(database, latest.frame, used, draw, keys)
        attempt += 1
    return True


def hold(file: StudyFile, draw: DrawRecord, lease: float) -> None:
    """Keep a row that is out, and still unanswered, for `lease` seconds from now."""
    database = file.database
    with database.writing():
        for now in draws.open_draws(database, draw.row, draw.pile == "review"):
            if (now.pile, now.holder) == (draw.pile, draw.holder):
                draws.update_draw(database, now._replace(expires_at=time.time() + lease))


def visible_rows(file: StudyFile, rows: Sequence[int], blind: bool = True) -> pa.Table:
    """For rows that go out to a labeler."""
    if rows:
        screen(file, only_reads=True)
    return as_shown(file, rows, blind)


def hand_out_batch(
    file: StudyFile, n: int, labeler: str | None, blind: bool, review: bool
) -> list[DrawRecord]:
    """As `hand_out`, with advice if a study's first batch is large."""
    n_rows = len(handed := hand_out(file, n, labeler, blind, review))
    is_first = not review and draws.count_shown(file.database) == n_rows
    learns = type(study_method(file)).believe is not Method.believe
    if is_first and learns and LARGE_BATCH <= n_rows <= file.n_rows / 2:
        _log.warning(
            "These %s rows were chosen before any was labeled. As three smaller batches, with the "
            "labels told after each, the same margin typically takes about %s fewer. You can "
            "stop a third of the way down, tell those labels, and ask again.",
            f"{n_rows:,}",
            f"{SAVED_BY_THREE * n_rows:,.0f}",
        )
    return handed


def _write_cut_fit(
    file: StudyFile, whole: FitHeader, size: int, available: Bools, fresh: Bools
) -> int:
    """Shares a round of this size among the parts of a pool that grew. Gives the fit's number."""
    frame, views = file.frame(), file.questions()
    snapshots = [view.snapshot() for view in views]
    fits = [designs.widened(view.fit(whole.number), file.n_rows) for view in views]
    if file.settings.best_within is None:
        need = needs(frame, (one for snapshot in snapshots for one in targets(snapshot)))
    else:  # the method knows who is still in the running
        need = by_part(frame, fits[0].weights * available)
    need *= by_part(frame, fresh) > 0
    shares = allot(need, expected_draws(snapshots[0].history()), size)
    for view, fit in zip(views, fits, strict=True):
        cut = cut_fit(fit, frame, available, shares)
        number = designs.write_fit(view.database, cut, *whole[1:])
    return number


def _queue_second_opinions(file: StudyFile, first_shown: Sequence[DrawRecord]) -> None:
    """For a share of the rows. It goes by the row alone, so no answer or labeler can sway it."""
    settings = file.settings
    if not settings.overlap:
        return
    seconds = [
        DrawRecord(*draw[:3], settings.overlap, row_key(settings.code, draw.row, "second"))
        for draw in first_shown
        if np.random.default_rng([settings.rng, OVERLAP_STREAM, draw.row]).random()
        < settings.overlap
    ]
    draws.add_draws(file.database, "second", seconds)


def _mixed(firsts: list[DrawRecord], seconds: list[DrawRecord]) -> list[DrawRecord]:
    """Each in its own order, so that a labeler cannot tell which rows are checked."""
    if not seconds:
        return firsts
    is_second = np.arange(len(firsts) + len(seconds)) < len(seconds)
    np.random.default_rng(seconds[0].row).shuffle(is_second)
    piles = iter(firsts), iter(seconds)
    return [next(piles[which]) for which in is_second.tolist()]
