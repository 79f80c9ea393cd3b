import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics

import fewlabels as fl
from tests.pools import answer, binary_pool, multiclass_pool, regression_pool

POOL, TRUTH = binary_pool(200)
OLD, SCORE = POOL["prediction"].to_numpy(), POOL["score"].to_numpy() ** 0.6
NEW = (SCORE >= 0.5).astype(int)
OUTPUTS = pa.table({"id": np.arange(200), "prediction": NEW, "score": SCORE})
GAIN = (NEW == TRUTH).mean() - (OLD == TRUTH).mean()


def census(pool=POOL, truth=TRUTH, path=None, **options):
    study = fl.create_study(path, pool, method="random", rng=0, **options)
    answer(study, truth, len(truth))
    return study


@pytest.mark.parametrize(
    ("metric", "reference"),
    [("accuracy", metrics.accuracy_score), ("f1", metrics.f1_score)],
)
def test_the_difference_of_a_census_equals_scikit_learn(metric, reference):
    study = census(POOL.append_column("new", pa.array(NEW)), prediction=["prediction", "new"])
    expected, result = reference(TRUTH, NEW) - reference(TRUTH, OLD), study.compare(metric)
    assert expected != 0
    assert (result.low, result.value, result.high) == pytest.approx((expected,) * 3)
    assert result.model == "new minus prediction"
    assert "Above 0, new is better than prediction." in result.notes
    for reverse in ({"baseline": "new"}, {"model": "prediction"}):
        assert study.compare(metric, **reverse).value == pytest.approx(-expected)


def test_an_added_model_s_file_may_have_float_ids_and_another_letter_case(tmp_path):
    rows = "".join(f"{id_}.0,{prediction}\n" for id_, prediction in enumerate(NEW))
    (file := tmp_path / "new.csv").write_text(f"ID,V2\n{rows}")
    study = census()
    study.add_model(file, prediction="v2")
    assert study.compare(model="v2").value == pytest.approx(GAIN)


def test_an_added_model_is_found_by_id_and_survives_reopening(tmp_path):
    census(path=tmp_path / "s.study").close()
    shuffled = OUTPUTS.take(np.random.default_rng(0).permutation(200))
    extra = pa.table({"id": [-1, -1], "prediction": [7, None], "score": [0.0, 0.0]})
    pq.write_table(pa.concat_tables([extra, shuffled]), tmp_path / "v2.parquet", row_group_size=30)
    assert fl.load_study(tmp_path / "s.study").add_model(tmp_path / "v2.parquet") == "v2"
    study = fl.load_study(tmp_path / "s.study")
    assert study.compare().value == pytest.approx(GAIN)
    assert study.estimate("log_loss", model="v2").value == pytest.approx(
        metrics.log_loss(TRUTH, SCORE)
    )
    assert "Below 0, v2 is better than prediction." in study.compare("brier").notes


def test_a_spreadsheets_csv_gives_the_same_model(tmp_path):
    lines = [f" {i} ;{bool(NEW[i])};{SCORE[i]:.9f}".replace(".", ",") for i in range(200)]
    (tmp_path / "v2.csv").write_text("\r\n".join(["ID;Prediction;Score", *lines]), "utf-8-sig")
    study = census()
    study.add_model(tmp_path / "v2.csv")
    assert study.compare().value == pytest.approx(GAIN)
    expected = metrics.brier_score_loss(TRUTH, SCORE)
    assert study.estimate("brier", model="v2").value == pytest.approx(expected)


def test_a_file_without_ids_follows_a_pool_without_ids_in_a_sampled_frame(tmp_path):
    pool = POOL.drop_columns("id")
    both = pool.append_column("new", pa.array(NEW))
    expected = census(both, prediction=["prediction", "new"], frame_size=100).compare()
    study, file = census(pool, frame_size=100), tmp_path / "v2.csv"
    file.write_text("\n".join(["new", *map(str, NEW[:-1])]))
    with pytest.raises(fl.FewlabelsError, match="no id column, and 199 rows"):
        study.add_model(file, prediction="new")
    file.write_text("\n".join(["new", *map(str, NEW)]))
    study.add_model(file, prediction="new")
    assert study.compare() == expected


@pytest.mark.parametrize("from_pool", [False, True])
def test_a_column_of_the_study_becomes_a_model_and_labelers_stop_seeing_it(from_pool):
    pool = POOL.append_column("rule", pa.array(NEW))
    study = fl.create_study(None, pool, show=["x0", "rule"], method="random", rng=0)
    assert "rule" in study.ask(1).column_names
    assert study.add_model(pool if from_pool else None, prediction="rule") == "rule"
    assert "rule" not in study.ask(1).column_names
    with pytest.raises(fl.FewlabelsError, match="has no score"):  # "score" is the first model's
        study.thresholds(model="rule")


def test_seed_rows_from_outside_the_pool_need_no_new_prediction():
    study = census()
    study.add_labels(pa.table({"prediction": [1], "score": [0.9], "label": [0]}))
    study.add_model(OUTPUTS, name="v2")
    assert study.compare().value == pytest.approx(GAIN)


def test_class_probabilities_and_a_new_class_come_with_a_model():
    pool, truth = multiclass_pool(100)
    study = census(pool, truth)
    study.add_model(pool, name="same")
    assert study.compare("log_loss").value == pytest.approx(0)
    other = pa.table({"id": np.arange(100), "v3": ["newt", *truth[1:]]})
    with pytest.raises(fl.FewlabelsError, match=r'row 1: prediction "newt".*--new-class'):
        study.add_model(other, prediction="v3")
    study.add_model(other, prediction="v3", new_classes="newt")
    assert study.estimate(model="v3").value == pytest.approx(0.99)


def test_regressions_are_compared():
    pool, truth = regression_pool(80)
    study, old = census(pool, truth, metric="rmse"), pool["prediction"].to_numpy()
    study.add_model({"id": np.arange(80), "v2": old + 3}, prediction="v2")
    errors = [metrics.root_mean_squared_error(truth, guess) for guess in (old + 3, old)]
    assert study.compare().value == pytest.approx(errors[0] - errors[1])


def changed(column, row, value):
    values = OUTPUTS[column].to_pylist()
    values[row] = value
    return OUTPUTS.to_pydict() | {column: values}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (OUTPUTS.slice(2), {}, 'lacks 2 of the study\'s 200 rows, such as id "0"'),
        (OUTPUTS.slice(200), {}, "lacks 200 of"),
        (changed("id", 9, 3), {}, 'row 10: id "3" is also that of the table, row 4'),
        (changed("prediction", 4, None), {}, "row 5: the prediction .* is missing"),
        (changed("score", 6, "high"), {}, 'row 7: in column "score"'),
        (OUTPUTS, {"name": None}, 'already has a model called "prediction"'),
        (OUTPUTS, {"name": "X0"}, 'already has a column called "x0"'),
        (OUTPUTS, {"id": "key"}, 'no column "key"'),
        (changed("score", 0, -4.0), {"score_kind": "probability"}, "is no probability"),
    ],
)
def test_a_bad_model_is_refused_and_changes_nothing(source, options, message):
    study = census()
    with pytest.raises(fl.FewlabelsError, match=message):
        study.add_model(source, **{"name": "v2", **options})
    with pytest.raises(fl.FewlabelsError, match="needs two models"):
        study.compare()
    study.add_model(OUTPUTS, name="v2")
    assert study.compare().value == pytest.approx(GAIN)


def test_aiming_at_a_difference_needs_two_models():
    with pytest.raises(fl.FewlabelsError, match="needs two models"):
        fl.create_study(None, POOL, aim_at_difference=True)


def test_an_aimed_comparison_labels_disagreements_and_saves_ten_times():
    pool, truth = binary_pool(6000)
    old, new = pool["prediction"].to_numpy(), (pool["score"].to_numpy() > 0.42).astype(int)
    gain = 1.0 * (new == truth) - (old == truth)
    assert 0.04 < (old != new).mean() < 0.06
    errors = []
    for rng in range(40):
        study = fl.create_study(None, pool, features=[], rng=rng)
        study.add_model(
            {"id": np.arange(6000), "new": new}, prediction="new", aim_at_difference=True
        )
        asked = answer(study, truth, 100, 50)
        errors.append(study.compare().value - gain.mean())
    assert (old != new)[asked].mean() > 0.6
    assert gain.var() / 100 / np.mean(np.square(errors)) > 10


def test_kept_spans_with_no_scores_become_a_model():
    def spans(end):
        return [[{"start": 0, "end": end, "label": "City"}]] * 9

    pool = {"id": range(9), "text": ["Oslo now"] * 9, "prediction": spans(8), "v2": spans(4)}
    study = fl.create_study(None, pool, keep="v2")
    study.add_model(prediction="v2")
    study.tell(study.ask(9)["id"], spans(4))
    assert study.compare().value == 1
