"""Ways of using a study that could give a wrong number that looks sure."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fewlabels as fl
from fewlabels.records import CERTAIN
from tests.intervals import assert_cover
from tests.pools import answer, binary_pool, regression_pool, truth_table

POOL, TRUTH = binary_pool(2000)
RIGHT = POOL["prediction"].to_numpy() == TRUTH
ERRORS = np.flatnonzero(~RIGHT)


def random_study(pool=POOL, **options):
    return fl.create_study(None, pool, method="random", rng=0, **options)


def test_a_slice_whose_only_frame_rows_are_seeds_is_not_exact():
    tiny = np.flatnonzero(RIGHT)[:3]
    pool = POOL.append_column("part", pa.array(np.isin(np.arange(2000), tiny)))
    study = random_study(pool, frame_size=300, labels=truth_table(TRUTH).take(tiny))
    answer(study, TRUTH, 50)
    result = study.estimate_by("part")[1]
    assert (result.low, result.value, result.high) == (0, 1, 1)
    assert "sampled none" in result.notes[0]


def test_a_function_that_no_label_has_tripped_is_not_exact():
    pool, truth = regression_pool()
    study = random_study(pool, metric="mae")
    answer(study, truth, 50)
    result = study.estimate(lambda label, prediction: prediction - label < 100)
    assert result.low < 0.95 < result.value
    assert "no sign" in study.estimate(lambda label, prediction: 1).notes[0]


def test_a_regression_with_no_error_seen_has_a_sane_interval():
    pool, _ = regression_pool()
    study = random_study(pool, metric="rmse")
    answer(study, pool["prediction"].to_numpy(), 50)
    assert study.estimate().value == 0
    assert study.estimate().high == pytest.approx(study.estimate("mse").high ** 0.5)
    assert 0 < study.estimate().high < 20


def test_seed_labels_on_rows_that_are_out_are_no_random_answers():
    study = random_study()
    ids = study.ask(1000)["id"].to_pylist()[:200]
    study.tell(ids, TRUTH[ids])
    study.add_labels(ERRORS, TRUTH[ERRORS])
    assert study.estimate().value == pytest.approx(RIGHT[ids].mean())


def test_a_vouched_sample_counts_whole_whatever_was_added_before():
    sample = np.random.default_rng(0).choice(2000, 300, replace=False)
    study = random_study()
    errors = np.intersect1d(sample, ERRORS)
    study.add_labels(errors, TRUTH[errors])
    study.add_labels(sample[:100], TRUTH[sample[:100]], random=True)
    study.add_labels(sample, TRUTH[sample], random=True)
    assert study.estimate().value == pytest.approx(RIGHT[sample].mean(), abs=0.005)
    assert sum(study.export()["counted"].drop_null().to_pylist()) == 300


def test_a_batch_that_was_thrown_away_widens_the_interval():
    prediction = np.arange(5000) < 45
    truth = (np.arange(5000) < 22).astype(int)
    pool = pa.table(
        {"prediction": prediction.astype(int), "score": np.where(prediction, 0.9, 1e-4)}
    )
    study = fl.create_study(None, pool, metric="precision", rng=0)
    study.ask(40)
    answer(study, truth, 40)
    assert_cover(22 / 45, study.estimate(), widest=0.9)
    assert "--outstanding" in str(study.estimate())


@pytest.mark.parametrize("method", ["auto", "random"])
def test_a_class_that_nothing_has_shown_yet_may_or_may_not_exist(method):
    pool = pa.table({"prediction": np.arange(2000) % 2})
    study = fl.create_study(None, pool, classes=[0, 1, 2], method=method, rng=0)
    answer(study, np.arange(2000) % 2, 100, batch=20)
    for truth in (2 / 3, 1):
        assert_cover(truth, study.estimate("macro_f1"), widest=0.45)


def test_a_new_class_is_not_merged_into_one_that_looks_like_it():
    study = random_study(pa.table({"prediction": ["O", "X"]}))
    study.ask(2)
    study.tell([0, 1], ["o", "X"], new_classes=["o"])
    assert study.estimate().value == 0.5


def test_a_new_class_does_not_end_a_study_of_probabilities():
    study = fl.create_study(None, POOL, metric="brier", rng=0)
    study.tell(study.ask(1)["id"], [2], new_classes=[2])
    answer(study, TRUTH, 30)
    assert study.estimate().n_labels == 31


def test_a_series_indexed_by_id_is_read_by_its_index():
    study, labels = random_study(), pd.Series(TRUTH)
    study.run(lambda rows: labels[labels.index.isin(rows["id"].to_pylist())], budget=50)
    assert all(row["label"] == TRUTH[row["id"]] for row in study.export().to_pylist())


def test_true_labels_with_no_ids_follow_the_pool_s_order():
    order = np.random.default_rng(0).permutation(2000)
    labels = pa.table({"label": TRUTH[order]})
    result = fl.simulate(POOL.take(order), labels, method="random", budget=10, repeats=1, n_jobs=1)
    assert result["truth"][0].as_py() == pytest.approx(RIGHT.mean())


def test_drawn_rows_given_again_as_seed_labels_stay_in_their_strata():
    study = random_study(frame_size=300)
    drawn = answer(study, TRUTH, 100)
    study.add_labels(ERRORS, TRUTH[ERRORS])
    stratum, find = study._file.frame().stratum, study._file.locate
    assert all(stratum[find(id_)[0]] >= 0 for id_ in drawn)
    assert all(stratum[find(id_)[0]] == CERTAIN for id_ in ERRORS if id_ not in drawn)


def test_ids_of_another_column_are_not_taken_for_positions():
    pool = POOL.set_column(0, "Message_ID", pa.array(np.arange(2000) + 100))
    labels = pa.table({"id": [100, 101], "label": TRUTH[:2]})
    with pytest.raises(fl.FewlabelsError, match="--id Message_ID"):
        random_study(pool, labels=labels)
    assert "position" in str(random_study(pool).status())
    assert random_study(pool, labels=labels, id="Message_ID").status().n_labels == 2


def test_one_large_batch_is_not_held_to_the_prior_s_doubt():
    prediction = np.arange(5000) % 2
    study = fl.create_study(None, pa.table({"prediction": prediction}), rng=0)
    answer(study, np.where(np.arange(5000) % 25, prediction, 1 - prediction), 500)
    assert study.estimate().std_error == pytest.approx(np.sqrt(0.04 * 0.96 * 0.9 / 500), rel=0.3)


def test_the_comparison_with_random_sampling_counts_drawn_labels():
    study = random_study(labels=truth_table(TRUTH).slice(0, 400))
    answer(study, TRUTH, 50)
    assert "leaves out the 400 seed labels" in str(study.estimate())
    assert study.check(at_least=0.1).n_labels == 50


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fl.create_study(POOL, "a.study"), "file name"),
        (lambda: random_study(score=POOL["score"]), "name of a column"),
        (lambda: random_study(id=POOL["group"]), "name of a column"),
        (lambda: fl.create_study("pool.csv", "a.study"), "study comes first"),
        (lambda: random_study(pa.table({"prediction": ["a", "b", "NaN"]})), "a missing one"),
        (lambda: random_study(pa.table({"prediction": ["a", "b"]}), pos_label="c"), "Correct it"),
        (lambda: random_study(threshold="0.5"), "takes a number"),
        (lambda: random_study().add_labels({1: 0}), "two lists"),
        (lambda: random_study(labels=truth_table(TRUTH)).estimate(lambda y: y), "one row"),
    ],
)
def test_a_mistaken_call_is_explained(call, message):
    with pytest.raises(fl.FewlabelsError, match=message):
        call()
