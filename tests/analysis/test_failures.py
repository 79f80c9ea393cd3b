import numpy as np
import pyarrow as pa
import pytest
from sklearn import metrics as sk

import fewlabels as fl
from tests.pools import answer, binary_pool, regression_pool

N = 6000


def planted(seed, weak=None, rate=0.35):
    """Errors on 10% of rows, whatever their columns, and on more of the `weak` ones."""
    rng = np.random.default_rng(seed)
    columns = {
        "shop": rng.choice(list("abcdefghij"), N),
        "plan": rng.choice(["free", "pro", "team"], N),
        "size": rng.normal(size=N),
        "age": np.where(rng.random(N) < 0.1, np.nan, rng.integers(18, 80, N)),
    }
    prediction, chance = rng.integers(2, size=N), np.where(weak and weak(columns), rate, 0.1)
    return pa.table({"id": np.arange(N), "prediction": prediction, **columns}), prediction ^ (
        rng.random(N) < chance
    )


def study_of(pool, truth, n=500, **options):
    study = fl.create_study(None, pool, **{"method": "random", "rng": 0, **options})
    answer(study, truth, n)
    return study


@pytest.mark.parametrize(
    ("weak", "name"),
    [
        (lambda c: c["shop"] == "c", "shop = c"),
        (lambda c: c["size"] > 1.28, "size >= 1."),
        (lambda c: np.isnan(c["age"]), "age is missing"),
        (lambda c: (c["plan"] == "pro") & (c["size"] < 0), "plan = pro and size < "),
    ],
)
def test_a_weak_slice_is_found_once_with_a_wider_interval(weak, name):
    study = study_of(*planted(0, weak, 0.6))
    [found] = study.weak_slices()
    assert found.slice.startswith(name)
    assert found.low < 0.4 < found.high < 0.9
    assert "Elsewhere accuracy is about 0." in str(found)
    if name == "shop = c":
        plain = study.estimate_by("shop", worst_first=True)[0]
        assert (plain.slice, plain.value) == ("c", found.value)
        assert found.high - found.low > 1.3 * (plain.high - plain.low)
        assert study.weak_slices(columns=["plan", "size"]) == []


def test_chance_is_seldom_taken_for_a_weak_slice():
    studies = [study_of(*planted(seed), 300) for seed in range(12)]
    assert sum(bool(study.weak_slices()) for study in studies) <= 1
    assert study_of(*planted(0), N).weak_slices() == []
    assert study_of(*planted(0), 0).weak_slices() == []


def test_a_regressions_large_errors_are_traced_and_other_metrics_refused():
    pool, truth = regression_pool()
    study = study_of(pool, truth, 400, metric="rmse")
    found = study.weak_slices()[0]
    assert (found.metric, found.slice[:7]) == ("rmse", "size >=")
    assert study.estimate_by("size", worst_first=True)[0].slice.startswith(">=")
    errors = study.errors()
    sizes = np.abs(errors["label"].to_numpy() - errors["prediction"].to_numpy())
    assert list(sizes) == sorted(sizes, reverse=True)
    with pytest.raises(fl.FewlabelsError, match="--worst-first"):
        study_of(*planted(0), 0).weak_slices("f1")


def test_errors_are_the_labeled_rows_that_differ():
    pool, truth = binary_pool()
    study = fl.create_study(None, pool, method="random", rng=0)
    assert study.errors().num_rows == study.labels().num_rows == 0
    ids = np.array(answer(study, truth, 100))
    errors = study.errors()
    assert set(errors["id"].to_pylist()) == set(ids[truth[ids] != pool["prediction"].take(ids)])
    assert errors.drop(["label"]).equals(pool.take(errors["id"]))
    confidence = np.abs(errors["score"].to_numpy() - 0.5)
    assert list(confidence) == sorted(confidence, reverse=True)


def test_weighted_labels_stand_for_the_pool_and_bare_ones_do_not():
    pool, truth = binary_pool(N)
    pool = pool.rename_columns({"x1": "weight"})
    study = fl.create_study(None, pool, rng=0, features=[], keep="weight", metric="precision")
    study.add_labels(range(20), truth[:20])
    assert study.labels()["weight"].null_count == 20
    study = fl.create_study(None, pool, rng=0, features=[], keep="weight")
    answer(study, truth, 900, batch=300)
    study.cant_tell(study.ask(1)["id"])
    table = study.labels()
    label, score, weight = (table[name].to_numpy() for name in ("label", "score", "weight"))
    assert (label == truth[table["id"]]).all()
    assert table["pool_weight"].equals(pool["weight"].take(table["id"]))
    assert weight.sum() == pytest.approx(N, rel=0.05)
    true = sk.roc_auc_score(truth, pool["score"])
    error = abs(sk.roc_auc_score(label, score, sample_weight=weight) - true)
    assert error < 0.02
    assert error < abs(sk.roc_auc_score(label, score) - true)
    assert b"no test set" in table.schema.metadata[b"note"]


def test_a_reviewed_studys_slice_is_of_the_pool_and_not_of_its_labeled_rows():
    pool, truth = planted(0, lambda c: c["shop"] == "c", 0.9)
    study = study_of(pool, truth, 400)
    ids = study.ask(200, review=True)["id"].to_pylist()
    study.tell(ids, truth[ids], review=True)
    [found] = study.weak_slices(columns="shop")
    assert found.notes[0] == study.estimate_by("shop")[2].notes[0]
    assert "exact" not in str(found)


def test_grades_stay_numbers_beside_a_result_that_cannot_be_graded():
    pool = {"id": range(4), "q": [0, 0, 1, 1], "rank": [1, 2, 1, 2], "text": list("abcd")}
    study = fl.create_study(None, pool, group="q", rank="rank", scale=(0, 2), metric="ndcg")
    ids = study.ask(2)["id"].to_pylist()
    study.tell(ids, ["?" if id_ == 0 else 2 for id_ in ids])
    assert study.labels()["label"].to_pylist() == [2, 2, 2]
