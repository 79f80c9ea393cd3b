"""Handing out rows and recording answers, through a real server."""

import hmac
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from fewlabels.store import events
from fewlabels.study.declaring import add_classes
from tests.pools import regression_pool
from tests.web.site import messages


def test_an_answer_is_in_the_file_when_it_is_acknowledged(serve):
    site = serve()
    row = site.row()
    turn = site.answer(row, "spam")
    assert site.log() == [(row["id"], "answer", "spam", "Ada")]
    assert turn["saved"] == {"label": "spam", "shared": False}
    assert turn["row"]["id"] != row["id"]
    assert turn["progress"] == {"own": 1, "total": 1}


def test_asking_again_gives_the_same_row_even_after_a_restart(serve):
    site = serve()
    row = site.row("Zoë B")
    assert site.row(" Zoe\u0308  B") == row
    site.stop()
    site = serve(site.study)
    assert site.row("Zoë B") == row
    site.answer(row, "ham", "Zoë B")


def test_labelers_at_once_share_out_every_row(serve, make_study):
    site = serve(make_study(messages(24)))

    def work(name):
        seen, row = [], site.row(name)
        while row:
            seen.append(row["id"])
            row = site.answer(row, "ham", name)["row"]
        return seen

    with ThreadPoolExecutor(4) as threads:
        seen = [id_ for ids in threads.map(work, "ABCD") for id_ in ids]
    assert sorted(map(int, seen)) == list(range(24))
    assert len(site.log()) == 24


def test_a_row_returns_to_the_queue_unless_its_lease_is_renewed(serve):
    site = serve()
    kept, left = site.row("Ada"), site.row("Bo")
    site.walk_away()
    assert site.post("renew", "Ada", ticket=kept["ticket"])["held"]
    assert site.row("Cy")["id"] == left["id"]
    assert site.row("Di")["id"] not in (kept["id"], left["id"])
    assert not site.post("renew", "Bo", ticket=left["ticket"])["held"]


def test_rows_out_on_a_sheet_are_not_shown(serve, make_study):
    study = make_study(messages(3))
    on_sheet = study.ask(2, labeler="Ada")["id"].to_pylist()
    site = serve(study)
    row = site.row()
    assert int(row["id"]) not in on_sheet
    assert site.answer(row, "ham")["row"] is None


@pytest.mark.parametrize("order", [("Ada", "Bo"), ("Bo", "Ada")])
def test_a_late_answer_is_kept_and_its_row_counts_once(serve, order):
    site = serve()
    rows = {"Ada": site.row("Ada")}
    site.walk_away()
    rows["Bo"] = site.row("Bo")
    first, second = order
    assert not site.answer(rows[first], "ham", first)["saved"]["shared"]
    assert site.answer(rows[second], "spam", second)["saved"]["shared"]
    site.answer(rows[first], "ham", first)  # a retry does not take the row back
    id_ = rows["Ada"]["id"]
    assert site.log() == [(id_, "answer", "ham", first), (id_, "correction", "spam", second)]
    assert site.study.status().n_labels == 1


def test_repeated_requests_change_nothing_in_whatever_order_they_come(serve):
    site = serve()
    row = site.row()
    turn = site.answer(row, "ham")
    assert site.answer(row, "ham") == turn
    undone = site.post("undo", ticket=turn["last"]["ticket"])
    site.answer(row, "ham")
    assert site.post("undo", ticket=turn["last"]["ticket"]) == undone
    site.answer(undone["row"], "spam")
    site.answer(row, "ham")
    site.post("undo", ticket=turn["last"]["ticket"])
    assert [entry[1:3] for entry in site.log()] == [
        ("answer", "ham"),
        ("undo", None),
        ("answer", "spam"),
    ]


def test_undo_walks_back_and_the_same_rows_follow_again(serve):
    site = serve()
    turn, shown = site.post("row"), []
    for _ in range(3):
        shown.append(turn["row"]["id"])
        turn = site.answer(turn["row"], "ham")
    shown.append(turn["row"]["id"])
    for expected in shown[2::-1]:
        turn = site.post("undo", ticket=turn["last"]["ticket"])
        assert turn["row"]["id"] == expected
    assert turn["last"] is None
    assert site.row("Bo")["id"] not in shown
    for expected in shown[1:]:
        turn = site.answer(turn["row"], "spam")
        assert turn["row"]["id"] == expected


def test_a_labeler_sees_and_changes_only_their_own_answers(serve):
    site = serve()
    row = site.row("Ada")
    site.answer(row, "ham", "Ada")
    [entry] = site.post("history", "Ada")["answers"]
    assert (entry["id"], entry["text"], entry["label"]) == (
        row["id"],
        f"message {row['id']}",
        "ham",
    )
    assert site.post("history", "Bo")["answers"] == []
    for route in ("row", "undo", "answer"):
        site.post(route, "Bo", 409, ticket=entry["ticket"], label="spam")
    site.post("answer", "Ada", 409, ticket="0-0-abc", label="spam")
    assert len(site.log()) == 1

    site.study.tell([row["id"]], ["spam"], labeler="owner")
    for route in ("row", "undo", "answer"):
        site.post(route, "Ada", 409, ticket=entry["ticket"], label="ham")
    assert site.post("history", "Ada")["answers"] == []
    assert len(site.log()) == 2


def test_the_history_pages_through_every_answer(serve, make_study):
    study = make_study()
    ids = study.ask(45)["id"].to_pylist()
    study.tell(ids, ["ham"] * 45, labeler="Ada")
    site = serve(study)
    first, second = site.post("history"), site.post("history", offset=30)
    assert (first["more"], second["more"]) == (True, False)
    assert [int(entry["id"]) for entry in first["answers"] + second["answers"]] == ids[::-1]


def test_nothing_of_the_model_reaches_a_labeler(serve, make_study):
    """Two models that agree on nothing give the same responses, byte for byte."""
    transcripts = []
    for name, predictions, score in (("a", ["ham", "spam"], 0.9), ("b", ["spam", "ham"], 0.6)):
        pool = messages(2).set_column(1, "prediction", [predictions])
        site = serve(make_study(pool.set_column(2, "score", [[score] * 2]), name))
        about = site.client.get("/api/study").json() | {"code": None, "name": None}
        turn = site.post("row")
        said = [about, turn, site.post("renew", ticket=turn["row"]["ticket"])]
        said += [turn := site.answer(turn["row"], "ham"), site.post("history")]
        said += [site.post(route, ticket=turn["last"]["ticket"]) for route in ("row", "undo")]
        without_tickets = json.loads(
            json.dumps(said), object_hook=lambda fields: fields | {"ticket": None}
        )
        transcripts.append(without_tickets)
        assert events.read_events(site.study._file.database)[0].blind
    assert transcripts[0] == transcripts[1]


def test_answers_given_with_the_model_in_view_are_recorded_so(serve):
    site = serve()
    site.row()  # handed out blind, and then shown again with the prediction
    site.stop()
    site = serve(site.study, blind=False)
    row = site.row()
    assert [(field["name"], field["text"]) for field in row["model"]] == [
        ("prediction", ("ham", "spam")[int(row["id"]) % 2]),
        ("score", "0.87654321"),
    ]
    site.answer(site.answer(row, "ham")["row"], "ham")
    assert [event.blind for event in events.read_events(site.study._file.database)] == [0, 0]


def test_cant_tell_must_be_said_and_an_unknown_class_is_refused(serve):
    site = serve()
    row = site.row()
    assert "cant_tell" in site.post("answer", status=400, ticket=row["ticket"])["error"]
    assert '"eggs" is not a class' in site.answer(row, "eggs", status=400)["error"]
    assert "name" in site.post("row", " ", 400)["error"]
    assert site.log() == []
    site.post("answer", ticket=row["ticket"], cant_tell=True)
    assert site.study.status().n_cant_tell == 1


def test_a_class_added_elsewhere_can_be_used_at_once(serve):
    site = serve()
    row = site.row()
    add_classes(site.study._file, ["eggs"])
    assert site.answer(row, "eggs")["saved"]["label"] == "eggs"


def test_numbers_as_people_type_them(serve, make_study):
    site = serve(make_study(regression_pool(50)[0], metric="mae"))
    row = site.row()
    for typed, cause in {"1,234": "two ways", "ten": "not a number", "inf": "below"}.items():
        assert cause in site.answer(row, typed, status=400)["error"]
    for typed in ("12.5", " 12,5 ", "\u22123", "1,234.5", "1e3", "0"):
        row = site.answer(row, typed)["row"]
    assert [entry[2] for entry in site.log()] == [12.5, 12.5, -3, 1234.5, 1000, 0]


@pytest.mark.parametrize("signed", ["Ada", "ada"])
def test_an_unsent_answer_with_an_unmasked_ticket_is_still_taken(serve, signed):
    site = serve()
    id_ = site.row()["id"]
    key = repr(site.study._file.database.value("SELECT time FROM round")).encode()
    signature = hmac.new(key, f"{id_}-0 {signed}".encode(), "sha256").hexdigest()[:20]
    site.answer({"ticket": f"{int(id_) + 1}-0-{signature}"}, "spam", status=409)
    site.answer({"ticket": f"{id_}-0-{signature}"}, "spam")
    assert site.log() == [(id_, "answer", "spam", "Ada")]
