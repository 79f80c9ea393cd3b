"""Algorithm 1 of Katariya et al., as a study runs it, and the strata that it shows."""

import json

import numpy as np
import pytest

import fewlabels as fl
from fewlabels.cli.app import main
from fewlabels.methods.papers.hashing.codes import hash_rows
from fewlabels.records import Features, Outputs


def latest_fit(study):
    history = study._file.snapshot().history()
    return history.fit(history.latest_fit)


def test_five_rows_a_round_and_new_strata_every_hundred_labels(make_pool):
    pool = make_pool()
    study = pool.study("slogistic", seeds=np.arange(80), method_options={})
    first = latest_fit(study).state
    pool.label(study, 100, 1)
    assert [len(round_.rows) for round_ in study._file.snapshot().history().rounds] == [5] * 20
    assert np.array_equal(latest_fit(study).state["hyperplanes"], first["hyperplanes"])
    pool.label(study, 1, 1)
    second = latest_fit(study).state
    assert not np.array_equal(second["hyperplanes"], first["hyperplanes"])
    assert (len(first["learning_rows"]), len(second["learning_rows"])) == (40, 90)
    assert set(first["learning_rows"]) < set(second["learning_rows"])


@pytest.mark.parametrize("method", ["slogistic", "seqproj", "bre"])
def test_the_published_estimate_is_eq_3_and_7_on_the_held_out_labels(method, make_pool):
    pool = make_pool()
    options = {"bits": 3, "gamma": 2, "beta": 0.2}
    study = pool.study(method, seeds=np.arange(100), method_options=options)
    labeled = [*range(100), *pool.label(study, 2)]
    state = latest_fit(study).state
    held_out, stratum = np.setdiff1d(labeled, state["learning_rows"]), state["stratum"]
    assert len(held_out) == 90
    means = []
    for b in range(8):
        distance = np.array([(b ^ int(other)).bit_count() for other in stratum[held_out]])
        counts_as = np.where(distance == 0, 1, 2 * 0.2**distance)
        means.append(np.average(pool.right[held_out], weights=counts_as))
    result = study.estimate(estimator="published")
    assert result.value == pytest.approx(np.mean(np.array(means)[stratum]))
    study.ask(5)
    assert latest_fit(study).state["stratum_mean"] == pytest.approx(means)


def test_score_bins_are_equal_and_their_means_plain(make_pool):
    pool = make_pool()
    study = pool.study("score-bins", method_options={"bits": 2})
    asked = np.array(pool.label(study, 4))
    bins = np.argsort(np.argsort(-pool.table["x0"].to_numpy())) // 150
    assert np.array_equal(latest_fit(study).state["stratum"], bins)
    means = [pool.right[asked[bins[asked] == b]].mean() for b in range(4)]
    assert study.estimate(estimator="published").value == pytest.approx(np.mean(means))


def test_f1_is_made_of_stratified_totals(make_pool):
    pool = make_pool()
    study = pool.study("score-bins", metric="f1", method_options={"bits": 1})
    asked = np.array(pool.label(study, 5))
    cell = latest_fit(study).state["stratum"] + 2 * pool.table["prediction"].to_numpy()
    positives = [(cell == c).sum() * pool.truth[asked[cell[asked] == c]].mean() for c in range(4)]
    f1 = 2 * sum(positives[2:]) / (sum(positives) + (cell >= 2).sum())
    assert study.estimate(estimator="published").value == pytest.approx(f1)


def test_rows_are_drawn_by_their_stratums_standard_deviation(make_pool):
    study = make_pool().study("slogistic", seeds=np.arange(300), method_options={"floor": 0.2})
    fit = latest_fit(study)
    sigma = fit.state["stratum_std"][fit.state["stratum"]]
    assert sigma.max() > 1.5 * sigma.min() > 0
    assert fit.weights / fit.weights.sum() == pytest.approx(
        0.8 * sigma / sigma.sum() + 0.2 / 600, rel=1e-5
    )


@pytest.mark.parametrize("n_classes", [0, 2, 30])
def test_stored_hyperplanes_hash_any_rows(make_pool, n_classes):
    metric = "accuracy" if n_classes else "mse"
    study = make_pool(n_classes=n_classes).study("slogistic", seeds=np.arange(200), metric=metric)
    state, some = latest_fit(study).state, np.arange(5, 600, 7)
    features, outputs = study._file.features(), study._file.outputs()
    score = None if outputs.score is None else outputs.score[some]
    strata = hash_rows(
        state,
        Features(features.values[some], features.names, features.missing_share[some]),
        Outputs("model", outputs.prediction[some], score, outputs.score_kind, outputs.score_class),
    )
    assert len(set(strata)) > 2
    assert np.array_equal(strata, state["stratum"][some])


@pytest.mark.parametrize("method", ["slogistic", "seqproj", "bre", "score-bins"])
def test_strata_name_the_feature_behind_the_errors(method, make_pool):
    pool = make_pool(2000)
    study = pool.study(method, without=["score"], seeds=np.arange(800), method_options={"bits": 2})
    table = study.strata().to_pydict()
    assert (sum(table["size"]), sum(table["labels"]), sum(table["held_out"])) == (2000, 800, 400)
    overall = np.dot(table["share"], table["smoothed"])
    assert overall == pytest.approx(study.estimate(estimator="published").value)
    assert table["accuracy"][0] < pool.right.mean() - 0.1
    assert "x0 +" in table["features"][0]


def test_the_strata_of_a_regression_show_its_loss(make_pool):
    study = make_pool(n_classes=0).study("slogistic", seeds=np.arange(300), metric="mae")
    smoothed = study.strata()["smoothed"].to_pylist()
    assert "loss" in study.strata().column_names
    assert smoothed == sorted(smoothed, reverse=True)


@pytest.mark.parametrize(
    ("method", "message"), [("proposal", "proposal, has no strata"), ("bre", "no strata yet")]
)
def test_strata_are_refused_where_there_are_none(make_pool, method, message):
    with pytest.raises(fl.FewlabelsError, match=message):
        make_pool().study(method).strata()


def test_the_strata_command(make_pool, tmp_path, capsys):
    path = tmp_path / "a.study"
    with make_pool().study("score-bins", path=path, seeds=np.arange(20)) as study:
        expected = study.strata().to_pylist()
    assert None in [row["accuracy"] for row in expected]
    printed = []
    for flags in (["--json"], []):
        with pytest.raises(SystemExit) as exit_:
            main(["strata", str(path), *flags])
        assert not exit_.value.code
        printed.append(capsys.readouterr().out)
    assert json.loads(printed[0]) == expected
    assert printed[1].splitlines()[0].split() == list(expected[0])
    assert "(confidence) -" in printed[1]
