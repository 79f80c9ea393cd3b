import json
import re
import sqlite3

import numpy as np
import pytest

from fewlabels.inference import estimation
from fewlabels.snapshot import snapshot
from fewlabels.web.results import Results
from tests.pools import answer, binary_pool, regression_pool


def test_the_figures_are_the_librarys_own_as_labels_arrive(make_study):
    pool, truth = binary_pool(400)
    study = make_study(pool, metric="f1")
    view = Results(study._file)
    empty = view()
    assert (empty["estimates"][0]["value"], empty["confusion"]) == (None, [])
    json.dumps(empty, allow_nan=False)
    answer(study, truth, 20, batch=1)
    earlier = study.estimate()
    assert view()["estimates"][0]["value"] == earlier.value
    answer(study, truth, 30)
    shown = view()
    assert [one["metric"] for one in shown["estimates"]] == [
        "f1",
        "accuracy",
        "precision",
        "recall",
    ]
    for one in shown["estimates"]:
        own = study.estimate(one["metric"])
        assert (one["value"], one["low"], one["high"]) == (own.value, own.low, own.high)
    shares = study.confusion_matrix()["share"].to_pylist()
    assert [cell["share"] for cell in shown["confusion"]] == shares
    [point] = [point for point in shown["curve"] if point["n_answers"] == 20]
    assert point["value"] == pytest.approx(earlier.value)
    answer(study, truth, 1)
    latest = view()["curve"][-1]
    assert (latest["n_answers"], latest["value"]) == (51, study.estimate("f1").value)


def test_every_figure_says_whose_it_is(make_study):
    def titles(**options):
        pool = {"text": ["a"] * 40, "v1": ["x", "y"] * 20, "v2": ["x"] * 40}
        shown = Results(make_study(pool, name=next(iter(options)), **options)._file)()
        found = [*(one["title"] for one in shown["estimates"]), shown["matrix_title"]]
        return [title.translate({0x2068: None, 0x2069: None}) for title in found]

    assert titles(prediction=["v1", "v2"]) == [
        "accuracy of the model “v1”",
        "macro_f1 of the model “v1”",
        "accuracy of the model “v2”",
        "Confusion matrix of the model “v1”",
    ]
    first, *rest = titles(judge="v1", pos_label="x")
    assert first == "prevalence (class x) by the labels"
    assert {title.partition(" of ")[2] for title in rest} == {"the judge “v1”"}


@pytest.mark.parametrize("overlap", [0, 0.5])
def test_both_pages_count_as_status_does(make_study, serve, overlap):
    pool, truth = binary_pool(200)
    study = make_study(pool, overlap=overlap)
    study.add_labels([0, 1], truth[:2])
    for name in ("Ada", "Bo"):
        ids = study.ask(20, labeler=name)["id"].to_pylist()
        study.tell(ids, ["?"] * 3 + truth[ids[3:]].tolist(), labeler=name)
    study.tell(ids[-1:], 1 - truth[ids[-1:]], labeler="Ada")  # over Bo's answer, or beside it
    ids = study.ask(5, labeler="Cy", review=True)["id"].to_pylist()
    study.tell(ids, truth[ids], labeler="Cy", review=True)
    shown, status = Results(study._file)(), study.status()
    for one in shown["counts"]:
        assert re.search(rf"^{one['name']} +{one['n']}\b", str(status), re.MULTILINE)
    assert status.n_cant_tell > 0
    people = {one["name"]: one for one in shown["labelers"]}
    progress = serve(study).post("renew", "Bo")["progress"]
    assert progress["own"] == people["Bo"]["n_answers"] == 20
    assert progress["total"] == status.n_labels - status.n_seed_labels + status.n_cant_tell
    assert serve(study, review=True).post("renew", "Cy")["progress"]["own"] == 5
    assert people["Cy"]["n_reviews"] == 5


@pytest.mark.parametrize("judge", [None, "verdict"])
def test_a_figure_that_the_study_lacks_is_explained_and_the_rest_are_shown(make_study, judge):
    new, old = ([f"{name} answers {n // 2}" for n in range(60)] for name in ("One", "Another"))
    left, right = np.where(np.arange(60) % 2, [new, old], [old, new])
    pool = {"left": left, "right": right, "verdict": ["a", "b"] * 30}
    shown = Results(make_study(pool, pair=("left", "right"), judge=judge)._file)()
    [refusal] = shown["refusals"]
    assert refusal.endswith("the pool has its answers in both orders.")
    assert (bool(shown["estimates"]), shown["counts"][0]["n"]) == (bool(judge), 0)


def test_no_option_is_named(make_study):
    pool, truth = regression_pool(100)
    study = make_study(pool, metric="mae", overlap=0.5)
    for name in ("Ada", "Bo"):
        ids = study.ask(30, labeler=name)["id"].to_numpy()[::2]
        study.tell(ids, truth[ids], labeler=name)
    shown = Results(study._file)()
    assert shown["estimates"][0]["notes"]
    assert not re.findall(r"--\w+|\w+=", json.dumps(shown))


def test_a_regression_has_no_matrix(make_study):
    pool, truth = regression_pool(100)
    study = make_study(pool, metric="mae")
    answer(study, truth, 10)
    shown = Results(study._file)()
    assert shown["confusion"] == []
    assert shown["estimates"][0]["value"] == study.estimate().value


def test_asking_refreshes_the_interval_and_seeds_are_counted_apart(make_study):
    pool, truth = binary_pool(60)
    study = make_study(pool)
    study.add_labels([0, 1], ["?", truth[1]])
    view = Results(study._file)
    answer(study, truth, 5)
    queued = [d.row for d in study._file.snapshot().draws if d.state == "queued"]
    study.add_labels(queued, truth[queued])  # they count once the queue has passed them
    before = view()["estimates"][0]["low"]
    study.ask(1)
    shown = view()
    assert before != shown["estimates"][0]["low"] == study.estimate().low
    counts = {one["name"].strip(): one["n"] for one in shown["counts"]}
    assert (counts["can't tell"], counts["seed labels"]) == (1, 1 + len({*queued} - {1}))


def test_answers_can_be_saved_while_results_are_worked_out(make_study, monkeypatch):
    pool, truth = binary_pool(100)
    study = make_study(pool)
    answer(study, truth, 10)
    other, calls = sqlite3.connect(study._file.database.path, timeout=0), []

    def locking_first(function):
        def call(*arguments):
            other.executescript("BEGIN EXCLUSIVE; COMMIT")  # fails if anyone is reading
            calls.append(function)
            return function(*arguments)

        return call

    monkeypatch.setattr(estimation, "estimate", locking_first(estimation.estimate))
    monkeypatch.setattr(snapshot, "Evidence", locking_first(snapshot.Evidence))
    Results(study._file)()
    other.close()
    assert len(set(calls)) == 2


def test_saying_that_blanks_are_random_refreshes_the_interval(make_study):
    pool, truth = binary_pool(200)
    study = make_study(pool)
    ids = study.ask(40)["id"].to_numpy()[1::2]
    study.tell(ids, truth[ids])
    view = Results(study._file)
    before = view()["estimates"][0]["low"]
    study.tell([], [], blanks_are_random=True)
    assert before < view()["estimates"][0]["low"] == study.estimate().low


def test_a_row_on_a_labelers_or_an_experts_screen_is_no_skipped_blank(serve, make_study):
    study = make_study()

    def label(n, **who):
        ids = study.ask(n, **who)["id"].to_pylist()
        study.tell(ids, ["ham" if id_ % 3 else "spam" for id_ in ids], **who)

    for who in ({"labeler": "Bo"}, {"labeler": "Cy", "review": True}):
        label(12, **who)
        serve(study, review="review" in who).row("Ada")
        label(6, **who)
        assert "blank" not in str(study.estimate())
        assert str(study.estimate()).count("being labeled") == 1
