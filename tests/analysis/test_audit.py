import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from fewlabels.exchange.sheets import write_table
from tests.list_pools import label, tag_pool
from tests.pools import answer, binary_pool, multiclass_pool

MANUAL = Path(__file__).parents[2] / "docs" / "format.md"


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (binary_pool, {}),
        (multiclass_pool, {"frame_size": 400}),
        (binary_pool, {"method": "random"}),
    ],
)
def test_the_manuals_script_gets_our_estimates(make, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pool, truth = make(900)
    pool = pool.append_column("region", pa.array(np.array(["n", "s", "w"])[np.arange(900) % 3]))
    study = fl.create_study(None, pool, keep=["region"], rng=0, **options)
    answer(study, truth, 150, 50)
    study.cant_tell(study.ask(3)["id"])
    for _ in range(2):  # an export replaces an earlier one
        write_table(study.export(frame=True), "frame.jsonl", is_export=True)
    exec(re.search(r"(?s)```python\n(.*?)```", MANUAL.read_text())[1], names := {})
    ours = {one.slice: one.value for one in study.estimate_by("region")}
    assert names["accuracy"] == pytest.approx({"pool": study.estimate().value, **ours}, abs=1e-6)


def test_the_totals_of_tags_give_the_first_metric():
    pool, truth = tag_pool()
    study = fl.create_study(None, pool, metric="micro_f1", rng=0)
    label(study, truth, 60)
    _, right, wrong, missed = np.sum(study.export(frame=True)["totals"].to_pylist(), 0)
    assert 2 * right / (2 * right + wrong + missed) == pytest.approx(study.estimate().value)


def test_the_digest_follows_the_labels_and_nothing_else(tmp_path):
    pool, truth = binary_pool(200)
    study = fl.create_study(None, pool, rng=0)
    [first, *_] = answer(study, truth, 30)
    fl.report(study, tmp_path / "r.html")
    assert (digest := study.status().digest) in (tmp_path / "r.html").read_text()
    study.ask(50)
    assert study.status().digest == digest
    study.tell([first], [1 - truth[first]])
    assert study.status().digest != digest


def test_one_stratified_sample_has_one_interval():
    pool = pa.table(
        {"zone": np.repeat(list("ABC"), [400, 300, 100]), "prediction": np.ones(800, int)}
    )
    ids, right = np.r_[0:10, 400:410, 700:710], np.r_[0:10, 2:12, 4:14] < 8
    found = []
    for rng in range(5):
        study = fl.create_study(None, pool, keep=["zone"], method="random", rng=rng)
        study.add_labels(ids, right.astype(int), stratum="zone")
        found.append((study.estimate().low, study.estimate().std_error))
    assert np.ptp(found, axis=0).max() < 1e-12
    assert found[0][1] == pytest.approx(study.estimate(estimator="published").std_error, rel=0.1)
