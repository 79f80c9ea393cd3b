import io
import wave

import pyarrow as pa
import pytest

import fewlabels as fl
from tests.pools import rubric, rubric_pool
from tests.web.chromium import settled

expect = pytest.importorskip("playwright.sync_api").expect


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def given(study):
    rows = (study.export(question=name).to_pylist()[0] for name in study.questions or [None])
    return [(row["label"], row["status"], row["comment"]) for row in rows]


def silence(seconds):
    with wave.open(content := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(b"\x80" * 8000 * seconds)
    return content.getvalue()


def test_a_rubric_is_answered_by_keyboard_and_a_half_answered_row_is_kept(make_study, serve, visit):
    questions = rubric() | {"topics": fl.Question(label_type="tags", prediction="tags")}
    pool = rubric_pool(30)[0].append_column("tags", pa.array([["law"], ["tax"]] * 15))
    study = make_study(pool, questions=questions)
    page = visit((site := serve(study)).links.labeling)
    press(page, "2", "?")
    page.keyboard.type("12.5? c")
    page.reload()
    settled(page)
    expect(page.get_by_label("The true text")).to_have_value("12.5? c")
    press(page, "Enter", "ArrowDown", "Enter")
    expect(page.locator("#choices")).to_contain_text("Every question needs an answer")
    assert not study.status().n_labels
    press(page, "2", "c")
    page.keyboard.type("1 <b>u</b>")
    press(page, "Enter", "Enter", "Enter")
    settled(page)
    expect(page.locator("#status")).to_have_text("Saved no · can't tell · 12.5? c · tax")
    labels = [("no", "labeled"), (None, "cant_tell"), ("12.5? c", "labeled"), (["tax"], "labeled")]
    assert given(study) == [(*one, "1 <b>u</b>") for one in labels]

    press(page, "u")
    settled(page)
    assert {status for _, status, _ in given(study)} == {"outstanding"}
    page.get_by_role("button", name="helpful").click()
    press(page, "4", "Enter")
    settled(page)
    assert [label for label, _, _ in given(study)] == ["no", 4, "12.5? c", ["tax"]]

    results = visit(site.links.results, None)
    results.get_by_label("Question").select_option("helpful")
    expect(results.locator("#metric")).to_contain_text("mean")
    results.get_by_label("Question").select_option("all_pass")
    expect(results.locator("#notes")).to_contain_text("A row passes if")


def test_arrows_pass_every_question_and_save_takes_what_is_typed(make_study, serve, visit):
    marks = [[{"start": 0, "end": 3, "label": "word"}]] * 30
    questions = {
        "letter": fl.Question(classes=list("abcdefghijkl")),
        "marks": fl.Question(label_type="spans", prediction="marks"),
        "total": rubric()["total"],
    }
    pool = rubric_pool(30)[0].append_column("marks", pa.array(marks))
    study = make_study(pool, questions=questions, show=["response"])
    study.tell(study.ask(1)["id"], [{"letter": "b"}], labeler="Ada")
    page = visit(serve(study).links.labeling)
    page.get_by_role("button", name="History").click()
    page.locator("#answers button").press("Enter")
    expect(page.get_by_role("button", name="Keep it")).to_be_visible()
    settled(page)
    press(page, "ArrowUp", "ArrowDown", "ArrowRight", "1", "Enter", "ArrowUp", "ArrowDown", "7")
    page.locator(".rubric > .save-line button").click()
    expect(page.locator("#status")).to_have_text("Saved b · word · 7")


def test_a_comment_can_be_changed_and_taken_back(make_study, serve):
    site = serve(study := make_study())

    def post(route, **body):
        return site.client.post(f"api/{route}", json={"labeler": "Ada", **body}).json()

    ticket, label = post("row")["row"]["ticket"], str(study.status().classes[0])
    for comment in ("first", "second", None):
        ticket = post("answer", ticket=ticket, label=label, comment=comment)["last"]["ticket"]
        assert given(study)[0][2] == comment


def test_a_sound_plays_pauses_and_goes_back_while_its_text_is_typed(make_study, serve, visit):
    pool = {"prediction": ["a b"] * 3, "audio": [{"bytes": silence(20), "path": "a.wav"}] * 3}
    study = make_study(pa.table(pool), label_type="text")
    page = visit(serve(study).links.labeling)
    sound = page.locator("audio")
    expect(sound).to_have_js_property("duration", 20)
    expect(sound).to_have_js_property("paused", False)
    page.keyboard.type("pub")
    press(page, "Alt+p")
    expect(sound).to_have_js_property("paused", True)
    sound.evaluate("one => one.currentTime = 10")
    press(page, "Alt+b", "Alt+p")
    assert 7 <= sound.evaluate("one => one.currentTime") < 9.9
    press(page, "Shift+Enter", "x", "Enter")
    settled(page)
    press(page, "Enter")
    expect(page.locator("#choices")).to_contain_text("Nothing is typed")
    settled(page)
    press(page, "Enter")
    settled(page)
    assert study.labels()["label"].to_pylist() == ["pub\nx", ""]


def test_a_sounds_file_is_read_only_from_the_allowed_folder(make_study, serve, tmp_path):
    (folder := tmp_path / "sounds").mkdir()
    for path in (folder / "in.wav", tmp_path / "out.wav"):
        path.write_bytes(silence(1))
    pool = pa.table({"prediction": ["a b"], "one": ["in.wav"], "other": ["../out.wav"]})
    study = make_study(pool, label_type="text")
    for options, plays in (({}, [False, False]), ({"images": folder}, [True, False])):
        row = serve(study, **options).client.post("api/row", json={"labeler": "Ada"}).json()["row"]
        sounds = [field["images"][0] for field in row["fields"]]
        assert [bool(one["source"]) for one in sounds] == plays
        assert all(one["sound"] for one in sounds)
