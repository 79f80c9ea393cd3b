"""Work on a row is kept, and nothing meant for one row reaches the next, in a real Chromium."""

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from tests.list_pools import recorded, search_pool, tag_pool
from tests.pools import regression_pool
from tests.web.chromium import freeze, press, settled, shown_id
from tests.web.site import messages

SPANS = {
    "text": ["in São Paulo now"] * 9,
    "prediction": [[{"start": 3, "end": 6, "label": "A"}]] * 9,
}
SEARCH = {"group": "query_id", "rank": "rank"}


def search():
    return search_pool(1, seed=3)[0].drop_columns("other")


# A pool, its options, the keys of two steps, and what shows of the work after each.
KINDS = {
    "number": (regression_pool(20)[0], {"metric": "mae"}, ["", "5 0"], ["", "50"]),
    "search": (messages(), {"classes": ["ham", "spam", *"123456789"]}, ["", "s p"], ["", "sp"]),
    "tags": (tag_pool(9)[0], {}, ["2", "1"], ["bug2", "billing1 bug2"]),
    "spans": (SPANS, {}, ["ArrowRight a", "ArrowRight a"], ["in", "in São"]),
    "group": (search(), SEARCH | {"scale": (0, 2)}, ["? 1", "2"], ["? 1", "? 1 2"]),
    "typed group": (search(), SEARCH | {"scale": (0, 99)}, ["4 2 Enter", "7"], ["42", "42 7"]),
}
WORK = """() => [...document.querySelectorAll(
    ":is(#choices, .picks) input, :is(.palette, .picks) [aria-pressed=true], .marked"
)].map(node => node.value || node.textContent).filter(Boolean).join(" ")"""


@pytest.mark.parametrize(("pool", "options", "steps", "shown"), KINDS.values(), ids=KINDS)
def test_a_draft_is_kept_and_undone_step_by_step(
    serve, make_study, visit, pool, options, steps, shown
):
    site = serve(make_study(pool, **options))
    page = visit(site.links.labeling)
    for key in " ".join(steps).split():
        page.keyboard.press(key)
    assert page.evaluate(WORK) == shown[1]
    page.reload()
    settled(page)
    page.keyboard.press("Alt+h")
    page.get_by_role("button", name="Close").click()
    page.clock.fast_forward("16:00")
    page.get_by_role("button", name="Carry on").click()
    settled(page)
    assert page.evaluate(WORK) == shown[1]
    page.keyboard.press("Control+z")
    assert (page.evaluate(WORK), site.log()) == (shown[0], [])


def test_a_draft_belongs_to_one_row_and_one_labeler(serve, make_study, visit):
    site = serve(make_study(tag_pool(9)[0]))
    page = visit(site.links.labeling)
    page.keyboard.press("1")
    press(page, "Enter", "Saved billing")
    page.keyboard.press("2")
    page.keyboard.press("h")
    page.locator("#answers button").click()
    settled(page)
    page.keyboard.press("3")
    press(page, "Escape", "")
    assert page.evaluate(WORK) == "bug2"
    press(page, "?", "Saved can't tell")
    assert page.evaluate(WORK) == ""
    press(page, "u", "Undid can't tell")
    assert page.evaluate(WORK) == "bug2"

    row = shown_id(page)
    page.locator("#who").click()  # first, or the page might renew its lease again
    site.walk_away()
    page.keyboard.type("Bo\n")
    settled(page)
    assert (shown_id(page), page.evaluate(WORK)) == (row, "")


def test_what_is_typed_during_a_save_never_reaches_the_next_row(serve, make_study, visit):
    site = serve(make_study(regression_pool(50)[0], metric="mae"))
    page = visit(site.links.labeling)
    freeze(page)
    with site.study._file.database.writing():  # the server has to wait
        page.keyboard.type("500\n5")
        expect(page.locator("#status")).to_have_text("Saving…")
    expect(page.locator("#status")).to_have_text("Saved 500")
    for key in "00\n":  # the rest of the retyped number, at a slow pace
        page.clock.run_for(500)
        page.keyboard.type(key)
    expect(page.locator("#too-soon")).to_contain_text("not used")
    settled(page)
    page.keyboard.type("900")
    press(page, "Enter", "Saved 900")
    page.keyboard.type("1e99\n")
    expect(page.locator("#status")).to_contain_text("not a number below")
    expect(page.get_by_label("The true value")).to_have_value("1e99")
    assert [entry[2] for entry in site.log()] == [500, 900]


@pytest.mark.parametrize(
    ("scale", "typed"),
    [((1, 10), {"10": 10, "1": 1, "1\n": 1, "0": 10, "44": 4}), ((-1, 1), {"-1": -1, "1": 1})],
)
def test_a_point_of_a_scale_is_typed_whole(serve, make_study, visit, scale, typed):
    site = serve(make_study({"id": range(9), "text": ["a"] * 9}, scale=scale, metric="mean"))
    page = visit(site.links.labeling)
    freeze(page)
    for n, keys in enumerate(typed, 1):
        for key in keys:
            page.keyboard.type(key)
            expect(page.locator("body")).to_have_attribute("data-state", "showing")
            page.clock.run_for(150)
        page.clock.run_for(700)
        expect(page.locator("#count")).to_have_text(f"{n} answered")
        settled(page)
    assert [entry[2] for entry in site.log()] == list(typed.values())


def test_a_double_tap_or_click_is_one(serve, make_study, visit):
    site = serve(make_study(search(), **SEARCH, scale=(0, 2)))
    page = visit(site.links.labeling, has_touch=True, viewport={"width": 390, "height": 500})
    freeze(page)
    box = page.locator(".member").first.get_by_role("button", name="2").bounding_box()
    for _ in range(2):
        page.touchscreen.tap(box["x"] + 9, box["y"] + 9)
        page.locator(".members").evaluate("list => list.children[1].scrollIntoView()")
    assert page.evaluate(WORK) == "2"
    expect(page.locator("#too-soon")).to_have_text("A double click counts once.")

    study = make_study(tag_pool(9)[0], name="tags")
    page = visit(serve(study).links.labeling)
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_text("No tag is chosen")).to_be_visible()
    settled(page)
    page.get_by_role("button", name="bug").dblclick()
    press(page, "Enter", "Saved bug")


def test_three_single_clicks_a_second_on_one_button_label_three_rows(serve, visit):
    site = serve()
    page = visit(site.links.labeling)
    freeze(page)
    box = page.get_by_role("button", name="ham").bounding_box()
    for n in (1, 2, 3):
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        expect(page.locator("#count")).to_have_text(f"{n} answered")
        page.clock.run_for(333)


def test_a_typed_tag_is_saved_with_its_row(serve, make_study, visit):
    study = make_study(pa.table({"text": ["a"] * 50, "prediction": [[f"t{i}"] for i in range(50)]}))
    page = visit(serve(study).links.labeling)
    save = page.get_by_role("button", name="Save")
    page.keyboard.type("t42\nt7\nt")
    save.click()
    expect(page.get_by_text("You typed “t”")).to_be_visible()
    page.keyboard.type("3")
    settled(page)
    save.click()
    expect(page.locator("#status")).to_have_text("Saved t3, t42, t7")
    settled(page)
    assert page.evaluate(WORK) == ""
    page.keyboard.type("t1")
    page.get_by_role("button", name="t1", exact=True).click()
    expect(page.locator(".chips .tag")).to_have_text(["t1×"])  # noqa: RUF001
    press(page, "Enter", "Saved t1")
    assert list(recorded(study).values()) == [["t3", "t42", "t7"], ["t1"]]


def test_a_labeler_who_reloads_does_not_become_the_expert(serve, make_study, visit):
    site = serve()
    bos = site.row("Bo")
    site.answer(bos, "ham", "Bo")
    page = visit(site.links.labeling)
    press(page, "1", "Saved ham")
    site.stop()
    serve(site.study, port=site.client.base_url.port, review=True)
    page.reload()
    expect(page.get_by_role("heading", name="Who is reviewing?")).to_be_visible()
    expect(page.get_by_label("Your name")).to_have_value("")
    page.keyboard.type("ada\n")
    settled(page)
    assert shown_id(page) == bos["id"]
    page.keyboard.press("2")
    expect(page.get_by_text("Nothing left to review")).to_be_visible()
