"""The results page and the report open with the ranking."""

import numpy as np
import pytest
from playwright.sync_api import expect

import fewlabels as fl
from fewlabels.store import events
from tests.contests import JUDGED, PAIRED, battles, label, models, systems

NAME = "m<i>1</i>"


def of_models():
    pool, truth = models([0.5, 0.95, 0.2])
    pool[NAME] = pool.pop("m1")
    return pool, truth, {"prediction": "m*"}


def of_systems():
    pool, truth = systems([2.5, 4.5, 1.5])
    return pool | {"system": [NAME if s == "s1" else s for s in pool["system"]]}, truth, JUDGED


def of_battles():
    pool, truth = battles([0, 3, -2])
    for side in PAIRED["system"]:
        pool[side] = [NAME if name == "s1" else name for name in pool[side]]
    return pool, truth, PAIRED


@pytest.mark.parametrize("make", [of_models, of_systems, of_battles])
def test_they_say_whom_to_choose(make, make_study, serve, visit, tmp_path):
    pool, truth, options = make()
    study = make_study(pool, best_within=0.05, **options)
    fl.report(study, tmp_path / "r.html")
    assert "no leader" in (tmp_path / "r.html").read_text()
    label(study, truth, 200)
    fl.report(study, tmp_path / "r.html")
    page = visit(serve(study).links.results, None)
    for address in (None, (tmp_path / "r.html").as_uri()):
        if address:
            page.goto(address)
        ranking = page.locator("main > :first-child")
        expect(ranking.get_by_role("heading")).to_contain_text(f"Choose “{NAME}”")
        expect(ranking.locator("tbody th")).to_have_text(study.leaderboard()["name"].to_pylist())
        expect(ranking.locator(".leader .range")).to_have_count(1)
        expect(page.locator("i")).to_have_count(0)


def test_an_id_that_names_a_system_is_not_sent_to_labelers(make_study, serve):
    pool, _ = systems([2.5, 4.5, 1.5])
    pool["id"] = [f"by-{system}-{n}" for n, system in enumerate(pool["system"])]
    client = serve(make_study(pool, **JUDGED)).client
    turn = client.post("api/row", json={"labeler": "Ada"})
    given = {"labeler": "Ada", "ticket": turn.json()["row"]["ticket"], "label": "3"}
    assert client.post("api/answer", json=given).is_success
    history = client.post("api/history", json={"labeler": "Ada", "offset": 0})
    assert "by-s" not in turn.text + history.text


def test_nothing_that_labelers_get_follows_the_order_of_the_pool(make_study, serve):
    study = make_study(systems([2.5, 4.5, 1.5])[0], **JUDGED)
    site, sent = serve(study), []
    for _ in range(40):
        site.answer(row := site.row(), "3")
        sent.append([int(part, 16) for part in (row["id"][1:], *row["ticket"].split("-"))])
    rows = [event.row for event in events.read_events(study._file.database)]
    for numbers in np.array(sent, float).T:
        assert abs(np.corrcoef(rows, numbers.argsort(kind="stable").argsort())[0, 1]) < 0.8
        assert len(set(numbers)) == 40

    row = site.row()
    site.stop()
    assert (again := serve(study)).row()["id"] == row["id"]  # by which a draft is kept
    assert again.answer(row, "4")["saved"]["label"] == "4"
