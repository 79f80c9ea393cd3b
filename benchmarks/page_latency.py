"""Times the labeling page in Chromium, from a key press to the frame that shows the next row.

python -m benchmarks.page_latency POOLS [--answers 200] [--pause 1.0] [--labels 0]
    [--questions 1]

The default method refits in the background, and the owner's results are polled all the while.
"""

from __future__ import annotations

import argparse
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pyarrow.parquet as pq
from playwright.sync_api import sync_playwright

import fewlabels as fl
from fewlabels.store import designs
from fewlabels.web.server import serving
from fewlabels.web.tickets import Tickets
from tests.web.chromium import launch

POOL = "flights_shift"  # 249,435 rows, so the frame is full; its classes 0 and 1 are their own keys

TIMER = """() => {
  let pressed;
  performance.setResourceTimingBufferSize(1e6);
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  window.nextRow = () => new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - pressed)));
    });
    observer.observe(document.getElementById("fields"), { childList: true });
  });
}"""


def poll_results(link: str, stop: threading.Event) -> None:
    address, _, token = link.partition("/results#token=")
    with httpx.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as client:
        while not stop.wait(2):
            client.get(f"{address}/api/results", timeout=None).raise_for_status()


def label_in_browser(
    link: str, label_of: Callable[[str], int], n_answers: int, pause: float, n_questions: int
) -> tuple[list[float], list[float], list[float]]:
    """For each row, in milliseconds: the wait, the request's part of it, and the CPU time.

    CPU time is this process's, which holds the server, plus that of the page's main thread. It
    says more than the wait does on a machine that is busy with other work.
    """
    waits, cpu_times = [], []
    with sync_playwright() as playwright:
        page = launch(playwright).new_page()
        page.goto(link)
        page.get_by_label("Your name").fill("benchmark")
        page.keyboard.press("Enter")
        page.locator("#row").wait_for()
        page.evaluate(TIMER)
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")

        def cpu_time() -> float:
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return time.process_time() + next(
                m["value"] for m in metrics if m["name"] == "ThreadTime"
            )

        for _ in range(n_answers):
            shown = page.evaluate(
                "window.wait = nextRow(), document.getElementById('row').dataset.ticket"
            )
            time.sleep(pause)
            page.locator("body[aria-busy=false]").wait_for()
            label = str(label_of(shown))
            *keys, last = [label] if n_questions == 1 else [*label * n_questions, "Enter"]
            for key in keys:
                page.keyboard.press(key)
            start = cpu_time()
            page.keyboard.press(last)
            waits.append(page.evaluate("window.wait"))
            cpu_times.append(1000 * (cpu_time() - start))
        requests = page.evaluate(
            "performance.getEntriesByName(location.origin + '/api/answer').map((e) => e.duration)"
        )
    return waits, requests, cpu_times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--answers", type=int, default=200)
    parser.add_argument("--pause", type=float, default=1.0, help="seconds spent on a row")
    parser.add_argument("--labels", type=int, default=0, help="labels that the study starts with")
    parser.add_argument("--questions", type=int, default=1, help="each is asked of the same model")
    arguments = parser.parse_args()
    names = [f"question {number}" for number in range(arguments.questions)]
    questions = dict.fromkeys(names, fl.Question(prediction="prediction", score="score"))
    known = pq.read_table(arguments.pools / POOL / "truth.parquet").to_pydict()
    truth = dict(zip(known["id"], known["label"], strict=True))

    with TemporaryDirectory() as folder:
        path = Path(folder, "latency.study")
        study = fl.create_study(
            path,
            arguments.pools / POOL / "pool.parquet",
            questions=questions if names[1:] else None,
            rng=0,
        )
        if arguments.labels:
            ids = study.ask(arguments.labels)["id"].to_pylist()
            study.tell(
                ids, [dict.fromkeys(names, truth[id_]) if names[1:] else truth[id_] for id_ in ids]
            )
        with serving(path, port=0) as links:
            stop = threading.Event()
            owner = threading.Thread(target=poll_results, args=(links.results, stop), daemon=True)
            owner.start()
            by_row = list(map(truth.get, study._file.column("id").to_pylist()))
            tickets = Tickets(study._file.database)

            def label_of(ticket: str) -> int:
                return by_row[tickets.redeem("benchmark", ticket).row]

            timings = label_in_browser(
                links.labeling, label_of, arguments.answers, arguments.pause, len(names)
            )
            load = os.getloadavg()[0]
            stop.set()
            owner.join()
        rounds, status = study._file.snapshot().history().rounds, study.status()
        n_fits = designs.latest_fit(study._file.database).number + 1
        size = path.stat().st_size

    print(f"{status.n_frame_rows:,} frame rows, {status.n_labels:,} labels at the end")
    for name, values in zip(("next row", "its request", "CPU time"), timings, strict=True):
        median, p95, most = np.percentile(values, [50, 95, 100])
        print(f"{name}: median {median:.0f} ms, 95th percentile {p95:.0f} ms, most {most:.0f} ms")
    n_used = len({round_.fit for round_ in rounds})
    print(f"{len(rounds)} rounds, from {n_used} of {n_fits} fits; file {size / 2**20:.0f} MiB")
    print(f"load average {load:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
