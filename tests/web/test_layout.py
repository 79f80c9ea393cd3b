"""The report and the results page in a browser: on a phone, on a laptop and on paper."""

import io

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image
from playwright.sync_api import expect

import fewlabels as fl
from tests.pools import answer

MARKUP = '<script>document.title = "ran"</script><img src="x.png">{{ 7 * 7 }}$\\frac{$'
SIZES = (("screen", 390), ("screen", 1280), ("print", 680))  # the last is A4 within its margins
# What sticks out of its box or its cell, or is cut short.
MISFITS = """() => [...document.querySelectorAll("html, table, th, td")]
    .filter(node => node.checkVisibility() && !node.matches(".bar"))
    .filter(node => node.scrollWidth > node.clientWidth + 1
        || node.getBoundingClientRect().right - 1
            > node.parentElement?.getBoundingClientRect().right)
    .map(node => node.outerHTML.slice(0, 200))"""
RIGHT_TO_LEFT = "مرحبة"


def long_named(make_study, n_classes):
    """Names of 45 characters that differ only at their end, and a model that is often wrong."""
    names = [f"Billing_and_payments_/_disputes_/_category_{n:02}" for n in range(n_classes - 1)]
    names, rng = np.array([*names, RIGHT_TO_LEFT]), np.random.default_rng(0)
    truth = names[np.arange(600) % n_classes]
    columns = {name: np.where(rng.random(600) < 0.6, truth, truth[::-1]) for name in names[:2]}
    pool = pa.table({"id": np.arange(600), "kind": truth[rng.permutation(600)], **columns})
    study = make_study(pool, prediction=list(columns), keep="kind")
    answer(study, truth, 100)
    return study, names


def assert_fits(page, redrawn=lambda: None):
    for media, width in SIZES:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        redrawn()
        assert page.evaluate(MISFITS) == [], width


@pytest.mark.parametrize("n_classes", [3, 12])
def test_no_table_of_the_report_is_wider_than_its_box(make_study, visit, tmp_path, n_classes):
    study, names = long_named(make_study, n_classes)
    fl.report(study, path := tmp_path / "report.html", metric="recall", pos_label=RIGHT_TO_LEFT)
    page = visit(path.as_uri(), None)
    assert_fits(page)
    assert page.locator("#classes tbody th bdi").all_inner_texts() == list(names)
    assert f"“\u2068{RIGHT_TO_LEFT}\u2069”" in page.inner_text("h1")


def test_no_table_of_the_results_is_wider_than_its_box(make_study, serve, visit):
    study, names = long_named(make_study, 12)
    page = visit(serve(study).links.results, None, viewport={"width": 1280, "height": 800})
    expect(page.locator("#matrix.grid th[scope=row] bdi")).to_have_text(list(names))

    def redrawn():
        is_narrow = page.viewport_size["width"] < 500
        if page.viewport_size["width"] != 680:  # printing gives a script no time to run
            expect(page.locator("#matrix")).to_have_class("list" if is_narrow else "grid")

    assert_fits(page, redrawn)


def test_the_report_loads_nothing_and_runs_nothing(make_study, visit, tmp_path):
    Image.new("L", (8, 8)).save(png := io.BytesIO(), "PNG")
    classes = [MARKUP, "w" * 60, *map(str, range(3))]
    columns = {"prediction": classes * 12, MARKUP: [MARKUP, "x" * 900] * 30}
    study = make_study(pa.table({**columns, "scan": [png.getvalue()] * 60}))
    study.tell(study.ask(40)["id"], classes * 8, labeler=MARKUP)
    path = tmp_path / "report.html"
    fl.report(study, path, title=MARKUP, by=MARKUP, metric="recall", pos_label=MARKUP)

    page, requests = visit("about:blank", None), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert (page.title(), requests) == (MARKUP, [path.as_uri()])
    assert page.locator("script").count() == 0
    assert page.locator("article img").count() == 8
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert_fits(page)
