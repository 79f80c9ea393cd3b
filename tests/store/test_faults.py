"""Kills and crowds, in small numbers. benchmarks/kills.py does the same 200 times."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import fewlabels as fl
from fewlabels.store.database import Database

ROOT = Path(__file__).parents[2]


def in_a_fresh_process(code, folder):
    """Forking is safe only where no other test has left threads."""
    start = "import sys, pathlib, numpy; from benchmarks.kills import *; folder = Path(sys.argv[1])"
    result = subprocess.run(
        [sys.executable, "-c", f"{start}\n{code}", folder], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("victim", ["init", "ask", "tell"])
def test_a_killed_process_loses_no_acknowledged_label(tmp_path, victim):
    code = f"print(kill_repeatedly(folder, VICTIMS['{victim}'], 4, np.random.default_rng(0))[0])"
    assert int(in_a_fresh_process(code, tmp_path)) >= (12 if victim == "tell" else 0)


def test_eight_processes_lose_nothing_and_never_share_a_row(tmp_path):
    code = """
log = prepare(folder)
crowd = [FORK.Process(target=keep_telling, args=(folder, log, 8)) for _ in range(8)]
[process.start() for process in crowd], [process.join() for process in crowd]
print(check(folder, log), fl.load_study(folder / "a.study").status().n_labels)
"""
    assert in_a_fresh_process(code, tmp_path).split() == ["192", "192"]


def test_what_is_recalled_follows_a_change_a_rollback_and_another_connection(tmp_path):
    fl.create_study(tmp_path / "a.study", {"prediction": [0, 1]}).close()
    own, other = (Database.open(tmp_path / "a.study") for _ in range(2))
    sql, add = (
        "SELECT value FROM setting WHERE name = 'x'",
        "INSERT INTO setting VALUES (0, 'x', ?)",
    )
    with suppress(KeyError), own.writing():
        assert own.recall(sql) == ()
        own.query(add, "own")
        assert own.recall(sql) == (("own",),)
        raise KeyError
    with own.reading():
        assert own.recall(sql) == ()
    other.query(add, "other")
    with own.reading():
        assert own.recall(sql) == (("other",),)
