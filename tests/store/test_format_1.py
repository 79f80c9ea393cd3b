"""Studies written in format 1 open, whole, and carry on. The files are never written again.

Between them they hold seed, outside and vouched labels, a correction, an undo, "can't tell", rows
out, passed over and on lease, weights, a hint, an added model and class, beliefs of every shape, a
method's state, and several frames.
"""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import fewlabels as fl
from tests.pools import answer

FOLDER = Path(__file__).parents[1] / "fixtures" / "study-format-1"
RECORDED = json.loads((FOLDER / "recorded.json").read_text())


@pytest.mark.parametrize("name", RECORDED)
def test_a_stored_study_gives_its_recorded_estimates_and_carries_on(name, tmp_path):
    recorded = RECORDED[name]
    study = fl.load_study(shutil.copy(FOLDER / f"{name}.study", tmp_path))
    rows = [row for row in study.export().to_pylist() if row["status"] != "outstanding"]
    answers = {str(row["id"]): row["label"] for row in rows if row["id"] is not None}
    assert answers == recorded["answers"]
    for expected in recorded["estimates"]:
        result = study.estimate(**expected["arguments"])
        for field in ("value", "n_labels"):  # not the interval, which a release may improve
            wanted = math.nan if expected[field] is None else expected[field]
            assert getattr(result, field) == pytest.approx(wanted, rel=1e-6, nan_ok=True)
        assert math.isnan(result.low) == (expected["low"] is None)
        assert not result.value < result.low
        assert not result.value > result.high

    before = study.status()
    answer(study, np.array(recorded["truth"]), 50, batch=25)
    after = study.estimate()
    assert study.status().n_rounds > before.n_rounds
    assert after.n_labels == before.n_labels + 50
    assert after.low <= after.value <= after.high
