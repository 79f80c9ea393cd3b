import numpy as np
import pyarrow.parquet as pq
import pytest

import fewlabels as fl
from tests.pools import binary_pool, multiclass_pool, truth_table

POOL, TRUTH = binary_pool(800)


def test_random_sampling_saves_nothing_over_itself():
    [result] = fl.simulate(
        POOL, truth_table(TRUTH), method="random", budget=50, repeats=200, n_jobs=1
    ).to_pylist()
    accuracy = np.mean(POOL["prediction"].to_numpy() == TRUTH)
    assert result["truth"] == pytest.approx(accuracy)
    assert result["rmse"] == pytest.approx(
        np.sqrt(accuracy * (1 - accuracy) * 750 / 50 / 799), 0.15
    )
    assert abs(result["variance_ratio"] - 1) < 3 * result["variance_ratio_std_error"] < 0.5
    assert abs(result["bias"]) < 3 * result["bias_std_error"]


def test_the_result_does_not_depend_on_the_number_of_processes():
    one, two = (
        fl.simulate(POOL, truth_table(TRUTH), budget=30, repeats=4, n_jobs=n_jobs, frame_size=400)
        for n_jobs in (1, 2)
    )
    assert one["bias"].to_pylist() == pytest.approx(two["bias"].to_pylist())


def test_workers_read_the_pool_of_the_present_folder(tmp_path, monkeypatch):
    for seed in (1, 2):
        pool, truth = binary_pool(50, seed)
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        pq.write_table(pool, "pool.parquet")
        options = {"method": "random", "budget": 50, "repeats": 2, "n_jobs": 2}
        assert fl.simulate("pool.parquet", truth_table(truth), **options)["rmse"][0].as_py() == 0


def test_a_class_that_only_the_truth_has_is_a_class():
    pool, truth = multiclass_pool(100)
    truth[:10] = "newt"
    [result] = fl.simulate(
        pool, truth_table(truth), method="auto", budget=[100, 100], repeats=2, n_jobs=1
    ).to_pylist()[-1:]
    assert (result["rmse"], result["coverage"]) == (0, 1)


def test_the_truth_must_cover_the_pool():
    with pytest.raises(fl.FewlabelsError, match="no label for 100 of the pool's rows"):
        fl.simulate(POOL, truth_table(TRUTH[:700]))


def test_a_truth_whose_ids_are_off_by_one_is_joined_by_its_texts():
    pool = {"text": [f"the row number {i}" for i in range(60)], "prediction": [0, 1] * 30}
    truth = {"id": range(1, 61), "text": pool["text"], "label": pool["prediction"]}
    options = {"budget": 20, "repeats": 2, "method": "random", "n_jobs": 1}
    assert fl.simulate(pool, truth, **options)["truth"].to_pylist() == [1.0]
    with pytest.raises(fl.FewlabelsError, match="text"):
        fl.simulate(pool, truth | {"id": range(60), "text": ["another text"] * 60}, **options)
