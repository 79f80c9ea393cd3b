import threading
import time
from itertools import pairwise

from fewlabels.store import designs, draws, events
from fewlabels.store import progress as queries
from fewlabels.web.refits import Refits
from fewlabels.web.rows.images import Images
from fewlabels.web.rows.views import RowViews
from fewlabels.web.session import LabelingSession
from fewlabels.web.worker import Worker, WorkerFailed, _refit_and_draw
from tests.web.site import messages


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError("it never happened")


def test_one_fit_a_round_made_when_the_round_is_nearly_done(make_study):
    file = make_study(messages(1000))._file
    database, session = file.database, LabelingSession(file, RowViews(file, Images()))
    refits = Refits(file, lambda: None)
    row = session.current("Ada")["row"]
    for _ in range(100):
        row = session.answer("Ada", row["ticket"], "ham")["row"]
        if refits._is_due():
            _refit_and_draw(file)
    rounds = file.snapshot().history().rounds
    assert [round_.fit for round_ in rounds] == list(range(len(rounds)))
    assert designs.latest_fit(database).number == len(rounds) - 1 >= 3
    drawn = 0
    for before, round_ in pairwise(rounds):
        drawn += len(before.rows)
        assert drawn - len(round_.answered_before) <= 5


def test_the_server_refits_in_the_background_and_draws_from_that_fit(serve):
    site = serve()
    database, row = site.study._file.database, site.row()
    while queries.count_queued(database) > 0 and draws.count_rounds(database) == 1:
        row = site.answer(row, "ham")["row"]
    wait_until(lambda: draws.count_rounds(database) == 2)
    assert site.study._file.snapshot().history().rounds[1].fit == 1
    assert designs.latest_fit(database).last_event >= 13


def test_rows_keep_coming_while_a_refit_hangs_and_after_it_fails(make_study, stack, caplog):
    file = make_study()._file
    session, started, release = (
        LabelingSession(file, RowViews(file, Images())),
        [],
        threading.Event(),
    )

    def refit():
        started.append(True)
        release.wait()
        raise WorkerFailed("Out of memory.")

    refits = Refits(file, refit)
    stack.callback(refits.close)
    stack.callback(release.set)
    refits.start()
    row = session.current("Ada")["row"]
    for count in range(1, 41):
        row = session.answer("Ada", row["ticket"], "ham")["row"]
        refits.note_answer()
        if count == 24:
            wait_until(lambda: started)
    assert events.last_event(file.database) == 40
    release.set()
    wait_until(lambda: "A refit failed" in caplog.text)


def test_a_worker_that_died_is_started_again(make_study, stack):
    database = make_study()._file.database
    worker = Worker(database.path, "refit")
    stack.callback(worker.close)
    first = worker._running()
    first.kill()
    first.wait()
    worker()
    assert draws.count_rounds(database) == 1
