"""Studies written in format 2 open, whole, and carry on. The files are never written again.

Between them they hold tags, spans, groups with a half-labeled one, judges on a scale, a corrected
round, random blanks, second opinions, reviews, an earlier study's labels and a stratified sample.
"""

import json
import shutil
from pathlib import Path

import pytest

import fewlabels as fl
from tests.list_pools import label

FOLDER = Path(__file__).parents[1] / "fixtures" / "study-format-2"
RECORDED = json.loads((FOLDER / "recorded.json").read_text())


@pytest.mark.parametrize("name", RECORDED)
def test_a_stored_study_gives_its_recorded_estimate_and_carries_on(name, tmp_path):
    recorded = RECORDED[name]
    study = fl.load_study(shutil.copy(FOLDER / f"{name}.study", tmp_path))
    rows = [row for row in study.export().to_pylist() if row["status"] != "outstanding"]
    assert [[row["id"], row["labeler"], row["label"]] for row in rows] == recorded["answers"]
    result = study.estimate()
    assert result.value == pytest.approx(recorded["value"], rel=1e-4)
    assert result.n_labels == recorded["n_labels"]

    before = study.status().n_labels
    label(study, recorded["truth"], 5)
    after = study.estimate()
    assert study.status().n_labels == before + 5
    assert after.low <= after.value <= after.high
