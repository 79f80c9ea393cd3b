"""Studies written in format 1 open, whole, and carry on. The files are never written again.

Between them they hold seed, outside and vouched labels, a correction, an undo, "can't tell", rows
out, passed over and on lease, weights, a hint, an added model and class, beliefs of every shape, a
method's state, and several frames.
"""

import json
import math
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import fewlabels as fl
from fewlabels.inference.interval import estimated_totals
from fewlabels.snapshot.quantity import Quantity, measure_of
from fewlabels.study.study import snapshot_of
from tests.pools import answer, binary_pool

FOLDER = Path(__file__).parents[1] / "fixtures" / "study-format-1"
RECORDED = json.loads((FOLDER / "recorded.json").read_text())


def plain_value(study, result, expected):
    """Format 1's release gave an average over classes with its bias left in."""
    if not result.metric.startswith(("macro", "balanced")) or "estimator" in expected["arguments"]:
        return result.value
    assert result.value == pytest.approx(expected["value"], abs=result.std_error)
    snapshot = snapshot_of(study)
    measure = measure_of(snapshot, Quantity(result.metric))
    return measure.value(estimated_totals(snapshot.evidence, measure))


@pytest.mark.parametrize("name", RECORDED)
def test_a_stored_study_gives_its_recorded_estimates_and_carries_on(name, tmp_path):
    recorded = RECORDED[name]
    study = fl.load_study(shutil.copy(FOLDER / f"{name}.study", tmp_path))
    rows = [row for row in study.export().to_pylist() if row["status"] != "outstanding"]
    answers = {str(row["id"]): row["label"] for row in rows if row["id"] is not None}
    assert answers == recorded["answers"]
    for expected in recorded["estimates"]:
        result = study.estimate(**expected["arguments"])
        wanted = math.nan if expected["value"] is None else expected["value"]
        assert plain_value(study, result, expected) == pytest.approx(wanted, rel=1e-6, nan_ok=True)
        assert result.n_labels + result.n_outside_labels == expected["n_labels"]
        # Not the interval's ends, which a release may improve.
        assert math.isnan(result.low) == (expected["low"] is None)
        assert not result.value < result.low
        assert not result.value > result.high

    before = study.status()
    answer(study, np.array(recorded["truth"]), 50, batch=25)
    after = study.estimate()
    assert study.status().n_rounds > before.n_rounds
    assert after.n_labels == before.n_labels + 50
    assert after.low <= after.value <= after.high


def copied(folder, name="binary"):
    return Path(shutil.copy(FOLDER / f"{name}.study", folder))


def layout(path):
    with closing(sqlite3.connect(path)) as connection:
        tables = connection.execute("SELECT name, sql FROM sqlite_master ORDER BY name").fetchall()
        return connection.execute("PRAGMA user_version").fetchone()[0], tables


@pytest.mark.parametrize("name", RECORDED)
def test_reading_leaves_the_file_as_it_is(name, tmp_path):
    path = copied(tmp_path, name)
    with fl.load_study(path) as study:
        study._file.database.query("PRAGMA query_only = ON")  # which binds root too
        assert study.status().n_labels == study.estimate().n_labels > 0
        assert study.export().num_rows >= study.outstanding().num_rows
        fl.plot(study)
    assert path.read_bytes() == (FOLDER / path.name).read_bytes()


def test_the_first_write_gives_the_layout_of_a_new_study(tmp_path):
    fl.create_study(tmp_path / "new.study", binary_pool(50)[0]).close()
    path = copied(tmp_path)
    with fl.load_study(path) as writer, fl.load_study(path) as reader:
        before = reader.export()
        with pytest.raises(fl.FewlabelsError, match="not among"):
            writer.tell(["nobody"], [1])
        assert layout(path)[0] == 1
        with writer._file.database.writing():
            pass
        assert layout(path) == layout(tmp_path / "new.study")
        assert reader.export() == writer.export() == before
        assert len(answer(reader, np.array(RECORDED["binary"]["truth"]), 5)) == 5


def test_a_kill_during_the_migration_loses_nothing(tmp_path):
    path = copied(tmp_path)
    code = (
        "import os, sys, pathlib; from fewlabels.store.database import Database\n"
        "database = Database.open(pathlib.Path(sys.argv[1]))\n"
        "with database.writing():\n"
        "    database.query('INSERT INTO blank VALUES (0, 0, hex(zeroblob(5000000)))')\n"
        "    os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code, path], check=False).returncode == 9
    assert path.read_bytes() != (FOLDER / path.name).read_bytes()  # it was partly written
    with fl.load_study(path) as study:
        result = study.estimate()
    assert (
        result.n_labels + result.n_outside_labels == RECORDED["binary"]["estimates"][0]["n_labels"]
    )
    assert layout(path)[0] == 1


def test_a_setting_of_a_newer_version_is_refused(tmp_path):
    path = copied(tmp_path)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("INSERT INTO setting (name, value) VALUES ('telepathy', 'true')")
    with pytest.raises(fl.FewlabelsError, match=r"newer version.*telepathy"):
        fl.load_study(path)
