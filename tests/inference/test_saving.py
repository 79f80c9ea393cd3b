"""What an estimate says that random sampling would have needed."""

import re

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binomtest

import fewlabels as fl
from fewlabels.inference.textbook import Textbook
from tests.pools import answer, binary_pool, truth_table

POOL, TRUTH = binary_pool(5000, sharpness=5)


def claimed(result):
    found = re.search(r"would need about ([\d,]+)", str(result))
    return found and int(found[1].replace(",", ""))


def test_the_textbook_is_wilsons_interval():
    low, high = binomtest(180, 200).proportion_ci(method="wilson")
    textbook = Textbook(0.9 * 0.1, 1e9, 1.0, False)
    assert textbook.labels(high - low, 1.959964) == pytest.approx(200, rel=0.01)


def test_it_is_said_of_the_main_metric_alone():
    study = fl.create_study(None, POOL, metric="accuracy", features=["group"], rng=0)
    answer(study, TRUTH, 200, 50)
    result = study.estimate()
    low, high = binomtest(round(result.value * (n := claimed(result))), n).proportion_ci(
        method="wilson"
    )
    assert n > 200
    assert (high - low) * np.sqrt(1 - n / 5000) == pytest.approx(result.high - result.low, rel=0.05)
    assert not any(map(claimed, [study.estimate("f1"), *study.estimate_by("group")]))


@pytest.mark.parametrize("options", [{"weight": "views"}, {"metric": "precision"}])
def test_the_textbook_draws_by_weight_and_among_the_rows_that_matter(options):
    views = np.random.default_rng(0).lognormal(0, 2, 5000)
    study = fl.create_study(
        None, POOL.append_column("views", pa.array(views)), features=[], rng=0, **options
    )
    answer(study, TRUTH, 200, 50)
    assert 100 < claimed(study.estimate()) < 1000


def test_where_nothing_foretells_the_errors_it_says_so():
    rng = np.random.default_rng(0)
    prediction = rng.integers(2, size=5000)
    study = fl.create_study(None, pa.table({"prediction": prediction}), metric="accuracy", rng=0)
    answer(study, prediction ^ (rng.random(5000) < 0.3), 300, 50)
    assert "There is no saving so far" in str(study.estimate())


def test_simulate_gives_random_sampling_a_saving_of_1_in_any_batches():
    options = {"method": "random", "budget": [200], "repeats": 10, "n_jobs": 1}
    table = fl.simulate(POOL, truth_table(TRUTH), batch_size=200, features=[], **options)
    assert table["label_saving"][-1].as_py() == pytest.approx(1, abs=0.12)
