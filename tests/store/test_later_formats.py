"""Studies written in formats 2 and 3 open, whole, and carry on. The files are never written again.

Those of format 2 hold tags, spans, groups with a half-labeled one, judges on a scale, a corrected
round, random blanks, second opinions, reviews, an earlier study's labels and a stratified sample.
Those of format 3 hold questions with a comment, texts, a judge's verdicts, added rows and systems.
"""

import json
import shutil
from pathlib import Path

import pytest

import fewlabels as fl
from tests.list_pools import label

FOLDERS = [Path(__file__).parents[1] / "fixtures" / f"study-format-{number}" for number in (2, 3)]
RECORDED = {
    folder / f"{name}.study": recorded
    for folder in FOLDERS
    for name, recorded in json.loads((folder / "recorded.json").read_text()).items()
}


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.stem)
def test_a_stored_study_gives_its_recorded_estimate_and_carries_on(path, tmp_path):
    recorded = RECORDED[path]
    study = fl.load_study(shutil.copy(path, tmp_path))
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
