"""The example notebook in a real kernel, with its page in a real browser."""

import re
from functools import partial
from html import unescape
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import httpx
import nbformat
import pyarrow as pa
from nbclient import NotebookClient

import fewlabels as fl
from tests.pools import answer, binary_pool

NOTEBOOK = Path(__file__).parents[2] / "docs" / "notebook.ipynb"


def html_of(cell):
    return "".join(output.get("data", {}).get("text/html", "") for output in cell.outputs)


def test_the_page_is_labeled_in_its_cell_and_the_next_reads_the_answer(browser, stack, tmp_path):
    from playwright.sync_api import expect

    notebook = nbformat.read(NOTEBOOK, 4)
    client = NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}})
    stack.enter_context(client.setup_kernel())
    notebook.cells.append(nbformat.v4.new_code_cell("import pyarrow as pa\npa.table(pool)"))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    site = stack.enter_context(HTTPServer(("127.0.0.1", 0), handler))
    Thread(target=site.serve_forever, daemon=True).start()
    stack.callback(site.shutdown)
    page, shown = stack.enter_context(browser.new_context()).new_page(), {}

    for index, cell in enumerate(notebook.cells):
        client.execute_cell(cell, index)
        if cell.cell_type == "code":
            shown[cell.source.splitlines()[-1]] = html_of(cell)
        if "fl.label" in cell.source:
            link = unescape(re.search('src="(.*?)"', html_of(cell))[1])
            address = link.partition("#")[0]
            assert httpx.get(f"{address}api/study", trust_env=False).status_code == 401
            (tmp_path / "index.html").write_text(html_of(cell))
            page.goto(f"http://127.0.0.1:{site.server_port}")
            frame = page.frame_locator("iframe")
            frame.get_by_label("Your name").fill("Ada")
            frame.get_by_label("Your name").press("Enter")
            expect(frame.get_by_text(re.compile("prize number|in room")).first).to_be_visible()
            page.wait_for_timeout(500)  # the page ignores a click that comes before reading could
            with page.expect_response(lambda r: r.request.method == "POST" and "answer" in r.url):
                frame.get_by_role("button", name="ham").click()
            page.goto(link)
            expect(page.get_by_text("Ada").first).to_be_visible()
            (tmp_path / "other.html").write_text(f'<iframe src="{address}"></iframe>')
            with page.expect_response(lambda r: "/api/" in r.url and r.frame.parent_frame) as sent:
                page.goto(f"http://127.0.0.1:{site.server_port}/other.html")
            assert sent.value.status == 401

    assert not shown["pa.table(pool)"]
    assert ">301<" in shown["study"]
    for source, words in {"estimate_by": "north", "check": "pass", "thresholds": "0.7"}.items():
        assert all(f">{words}<" in html for line, html in shown.items() if source in line)


def test_results_are_tables_in_which_text_stays_text():
    pool, truth = binary_pool(300)
    pool = pool.append_column("site", pa.array(["<b>one", "two"] * 150))
    study = fl.create_study(None, pool, method="random", rng=0)
    answer(study, truth, 100)
    for result in (
        study.estimate_by("site"),
        study.check(by="site", at_least=0.1),
        study.forecast(by="site", margin=0.02),
    ):
        assert "&lt;b&gt;one" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
        assert list(result.to_pandas().slice) == ["<b>one", "two"]
    assert study.to_pandas().equals(study.estimate().to_pandas())
