"""Kill fewlabels at random moments, and check that no acknowledged label is lost.

    python -m benchmarks.kills [--kills 200]

The victim is forked with the library loaded, so that the kills fall in its work, not its imports.
"""

import argparse
import contextlib
import importlib
import io
import multiprocessing
import os
import socket
import sqlite3
import tempfile
import threading
import time
from pathlib import Path

import httpx
import numpy as np
import pyarrow as pa

import fewlabels as fl

N_ROWS = 20_000
FORK = multiprocessing.get_context("fork")


def make_pool():
    score = np.random.default_rng(0).random(N_ROWS)
    return pa.table({"prediction": (score > 0.5).astype(int), "score": score})


def label_of(id_):
    return id_ % 2


def acknowledge(log, ids):
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, "".join(f"{id_}\n" for id_ in ids).encode())
    os.close(descriptor)


def keep_creating(folder, log):
    for number in range(1000):
        fl.create_study(folder / f"new-{os.getpid()}-{number}.study", make_pool()).close()


def keep_asking(folder, log):
    study = fl.load_study(folder / "a.study")
    while study.ask(3).num_rows:
        pass


def keep_telling(folder, log, batches=10**6):
    """Under a name, as a stalled batch with none is taken to be left, and offered again."""
    study, name = fl.load_study(folder / "a.study"), f"robot {os.getpid()}"
    for _ in range(batches):
        ids = study.ask(3, labeler=name)["id"].to_pylist()
        study.tell(ids, map(label_of, ids), labeler=name)
        acknowledge(log, ids)


def keep_serving(folder, log):
    """The server, with a labeler at work in a thread beside it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}/api/", trust_env=False, verify=False)

    def post(route, **body):
        return (
            client.post(route, json={"labeler": "robot", **body}).raise_for_status().json()["row"]
        )

    def label():
        row = None
        while row is None:
            time.sleep(0.05)
            with contextlib.suppress(httpx.ConnectError):
                row = post("row")
        while True:
            id_ = int(row["id"])
            row = post("answer", ticket=row["ticket"], label=str(label_of(id_)))
            acknowledge(log, [id_])

    threading.Thread(target=label).start()
    with contextlib.redirect_stdout(io.StringIO()):
        fl.label(folder / "a.study", port=port, browser=False)


VICTIMS = {"init": keep_creating, "ask": keep_asking, "tell": keep_telling, "server": keep_serving}


def check(folder, log):
    """How many labels were acknowledged. Raises if a study is unsound or one is missing."""
    for path in folder.glob("*.study"):
        with fl.load_study(path) as study:
            assert study.status().n_pool_rows == N_ROWS
        with contextlib.closing(sqlite3.connect(path)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        if path.name != "a.study":
            path.unlink()
    acknowledged = [int(line) for line in log.read_text().split()]
    assert len(set(acknowledged)) == len(acknowledged), "a row was given out twice"
    with fl.load_study(folder / "a.study") as study:
        stored = {row["id"]: row["label"] for row in study.export().to_pylist()}
        assert all(stored[id_] == label_of(id_) for id_ in acknowledged), "a label was lost"
        assert study.estimate().n_labels >= len(acknowledged)
    return len(acknowledged)


def prepare(folder):
    with fl.create_study(folder / "a.study", make_pool(), rng=0) as study:
        study.ask(1)
    (log := folder / "acknowledged").touch()
    return log


def kill_repeatedly(folder, victim, kills, rng):
    """Gives the labels acknowledged, and the kills that fell inside a write."""
    log, mid_write = prepare(folder), 0
    for _ in range(kills):
        process = FORK.Process(target=victim, args=(folder, log))
        size = log.stat().st_size
        process.start()
        while victim in (keep_telling, keep_serving) and log.stat().st_size == size:
            assert process.is_alive()
            time.sleep(0.01)
        time.sleep(rng.uniform(0.02, 0.4))
        assert process.is_alive()
        process.kill()
        process.join()
        unfinished = [*folder.glob("a.study-journal"), *folder.glob(".*.part")]
        mid_write += bool(unfinished)
        acknowledged = check(folder, log)
        for path in folder.glob(".*.part*"):
            path.unlink()
    return acknowledged, mid_write


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    importlib.import_module("fewlabels.web.server")
    kills = parser.parse_args().kills // len(VICTIMS)
    for name, victim in VICTIMS.items():
        with tempfile.TemporaryDirectory() as folder:
            labels, mid_write = kill_repeatedly(
                Path(folder), victim, kills, np.random.default_rng(0)
            )
        print(f"{name}: {kills} kills, {mid_write} inside a write; all {labels} labels kept")


if __name__ == "__main__":
    main()
