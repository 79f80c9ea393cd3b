import inspect
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest

import fewlabels as fl
from fewlabels.cli.app import main
from fewlabels.metrics.options import OPTIONS
from fewlabels.questions.registry import LABEL_TYPES
from fewlabels.records import ROLES
from fewlabels.study.additions import lessons
from tests import list_pools, pools
from tests.pools import answer, binary_pool, multiclass_pool

POOL, TRUTH = binary_pool(400, seed=1)


def labeled(pool, truth, n=30, path=None, **options):
    study = fl.create_study(path, pool, **{"rng": 0, **options})
    ids = study.ask(n).column(0).to_pylist()
    study.tell(ids, [truth[id_] for id_ in ids])
    return study


@pytest.fixture(scope="module")
def earlier():
    return labeled(*binary_pool(400), metric="f1")


def notes(study):
    return " ".join(study.status().notes)


def test_every_argument_is_passed_on_or_is_about_one_pool():
    of_one_pool = {"path", "pool", "like", "model", "labels", "labels_are_random", "rng", "query"}
    of_one_pool |= {"scheduler", "progress"}
    as_one = {*OPTIONS, *(role.name for role in ROLES)}
    source = inspect.getsource(inspect.getmodule(lessons.Earlier))
    source += "".join(inspect.getsource(kind.arguments.fget) for kind in LABEL_TYPES.values())
    arguments = inspect.signature(fl.create_study).parameters.keys() - of_one_pool
    arguments = [name for name in arguments if name not in as_one]
    assert [name for name in arguments if not re.search(f'"(usual_)?{name}"', source)] == []


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (
            binary_pool,
            {"metric": ["fbeta", "recall"], "beta": 2, "aim_by": "group", "show": ["x0"]},
        ),
        (binary_pool, {"method": "score-bins", "features": ["x1"], "frame_size": 100}),
        (multiclass_pool, {"metric": "top_k_accuracy", "k": 2, "overlap": 0.2}),
        (pools.regression_pool, {"metric": "mae", "weight": "size"}),
        (pools.judged_pool, {"judge": "verdict"}),
        (pools.rated_pool, {"judge": ["harsh", "fair"], "scale": (1, 5)}),
        (pools.paired_pool, {"judge": "winner", "pair": ("left", "right")}),
        (list_pools.tag_pool, {"metric": "micro_f1"}),
        (list_pools.span_pool, {"metric": "micro_f1"}),
        (list_pools.search_pool, {"group": "query_id", "rank": "rank", "scale": (0, 2), "k": 5}),
    ],
)
def test_the_set_up_and_the_labels_are_passed_on_and_do_not_count(make, options):
    first = labeled(*make(150, 0), **options)
    pool, truth = make(150, 1)
    second = labeled(pool, truth, 25, like=first, rng=1)
    old, new = (study._file.settings for study in (first, second))
    own = {name: getattr(new, name) for name in ("code", "rng", "origin", "notes")}
    assert new == replace(old, **own)
    assert "passes on 30 labels." in new.notes[0]
    assert not re.search("lacks|Not used|help less", notes(second))
    result = second.estimate()
    assert (result.n_labels, result.n_outside_labels) == (25, 30)
    assert result.low <= result.value <= result.high
    assert second.ask(5).num_rows >= 5
    assert not all(second.export()["in_pool"].to_pylist())


def test_rows_with_last_weeks_ids_are_asked_and_the_figure_is_this_pools(earlier):
    study = fl.create_study(None, POOL[:60], like=earlier)
    assert np.isnan(study.estimate().value)
    assert len(answer(study, TRUTH, 999, batch=30)) == 60
    result = study.estimate("accuracy")
    assert result.low == result.high == np.mean(POOL["prediction"].to_numpy()[:60] == TRUTH[:60])


def test_the_file_stands_alone_and_keeps_only_the_latest_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(lessons, "MOST_CARRIED", 50)
    path, counts, latest = None, [], []
    for week in range(4):
        before, path = path, tmp_path / f"{week}.study"
        pool, truth = binary_pool(100, week)
        with labeled(pool, truth, path=path, like=before, method="random") as study:
            counts.append(study.status().n_outside_labels)
            kept = study._file.column("score").to_pylist()[100:]
            assert set(latest) <= set(kept)
            latest = study.labels()["score"].to_pylist()
        if before:
            before.unlink()
    assert counts == [0, 30, 50, 50]
    assert len(answer(fl.load_study(path), truth, 10)) == 10


@pytest.mark.parametrize("make", [binary_pool, list_pools.span_pool])
def test_no_cell_of_an_earlier_pool_is_passed_on(make):
    study = None
    for week in range(3):
        pool, truth = make(60, week)
        marks = pa.array([f"user{n} at week{week}.example" for n in range(60)])
        if "text" in pool.column_names:
            marks = pc.binary_join_element_wise(pool["text"], marks, " ")
            pool = pool.drop_columns("text")
        pool = pool.append_column("text", marks)
        pool = pool.append_column("phone", pa.array(5550000 + 1000 * week + np.arange(60)))
        study = labeled(pool, truth, like=study, method="random")
    assert study.status().n_outside_labels == 60
    cells = str(study._file.take(range(60, 120), study._file.column_names).to_pydict())
    assert not re.search(r"week|user|find|555[01]\d{3}\b", re.sub(r"\d\.\d+", "", cells))


def test_rows_keep_their_features_along_a_chain():
    pools = [binary_pool(300, week) for week in range(3)]
    first = labeled(*pools[0], method="random")
    third = labeled(*pools[2], like=labeled(*pools[1], like=first))
    rows = first._file.replay().labels().rows
    carried = third._file.features().values[300:330]
    exact = third._file.feature_maker().apply(pools[0][0].take(rows).column, 30).values
    np.testing.assert_allclose(carried, exact, atol=0.15)


def test_a_changed_column_is_named(earlier):
    pool = POOL.drop_columns(["x1", "score"]).append_column("fresh", POOL["x1"])
    pool = pool.set_column(pool.column_names.index("group"), "group", POOL["x2"])
    study = labeled(pool, TRUTH, like=earlier)
    assert "It had score, x1, which this study lacks." in notes(study)
    assert "did not use them: fresh." in notes(study)
    assert "group was missing or of another kind" in notes(study)
    with pytest.raises(fl.FewlabelsError, match='no column "x1"'):
        fl.create_study(None, pool, like=earlier, features=["x0", "x1"])
    with pytest.raises(fl.FewlabelsError, match=r'(?s)no column "prediction".*set-up is that of'):
        fl.create_study(None, POOL.rename_columns({"prediction": "v2"}), like=earlier)


def test_a_changed_class_is_named_and_labels_keep_their_meaning():
    first = labeled(*multiclass_pool(200), 60)
    pool, truth = multiclass_pool(200, 1, classes=("ant", "cat", "dog", "fish"))
    with pytest.raises(fl.FewlabelsError, match='"ant" is not one of the classes'):
        fl.create_study(None, pool, like=first)
    study = labeled(pool, truth, like=first, classes=["fish", "dog", "cat", "ant"])
    assert "New classes: ant. Dropped classes: bird." in notes(study)
    old, new = (
        [
            (row["label"], row["prediction"])
            for row in one.export().to_pylist()
            if row["in_pool"] == own
        ]
        for one, own in ((first, True), (study, False))
    )
    assert sorted(new) == sorted(pair for pair in old if "bird" not in pair)


def test_a_changed_model_is_named_and_hidden(earlier):
    pool, truth = binary_pool(400)
    other = pa.array((pool["x0"].to_numpy() > 0).astype(int))
    study = fl.create_study(None, pool.set_column(1, "prediction", other), like=earlier)
    assert "The model seems to have changed" in notes(study)
    assert "the right file?" in notes(fl.create_study(None, pool, like=earlier))
    both = pool.append_column("v2", other)
    first = labeled(both, truth, show=["x0", "v2"])
    study = fl.create_study(None, both, like=first, prediction="v2")
    assert "The model is now v2, and was prediction." in notes(study)
    assert study.ask(1).column_names == ["id", "x0"]


def test_a_model_that_was_run_or_added_is_not_taken_for_granted():
    def model(rows):
        return (np.asarray(rows["x0"]) > 0).astype(int)

    inputs = POOL.select(["id", "x0"])
    first = labeled(inputs, TRUTH, model=model)
    with pytest.raises(fl.FewlabelsError, match="Give the model again"):
        fl.create_study(None, inputs, like=first)
    assert labeled(inputs, TRUTH, like=first, model=model).status().n_outside_labels == 30
    first.add_model(POOL.select(["id", "prediction"]), name="v2", aim_at_difference=True)
    assert "It had v2" in notes(labeled(inputs, TRUTH, like=first, model=model))


def test_the_command_reads_a_file_as_the_last_one_and_takes_other_arguments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for week in (1, 2):
        table = binary_pool(100, week)[0].drop_columns("prediction")
        pyarrow.csv.write_csv(table, f"{week}.csv", pyarrow.csv.WriteOptions(include_header=False))
    for line in (
        "init 1.study 1.csv --columns id,score,a,b,c,d --threshold 0.3 --method random "
        "--overlap 0.2",
        "init 2.study 2.csv --like 1.study",
        "init 3.study 2.csv --like 2.study --method auto --overlap 0 --metric recall",
    ):
        with pytest.raises(SystemExit, match=r"^0$"):
            main(line.split())
    second, third = (fl.load_study(f"{week}.study")._file.settings for week in (2, 3))
    assert (second.method, second.overlap, second.roles.models[0].threshold) == ("random", 0.2, 0.3)
    assert (third.method, third.overlap, third.metrics) == ("auto", 0, ("recall",))


def test_the_earlier_decimal_mark_and_encoding_serve_only_where_a_file_is_in_doubt(tmp_path):
    def study_of(name, separator, number, saved_as, **options):
        lines = [("id", "prediction", "text"), *((str(n), number, "Привет") for n in range(5))]
        (tmp_path / name).write_text("\n".join(map(separator.join, lines)), saved_as)
        study = fl.create_study(None, tmp_path / name, **options)
        row = study.ask(1, blind=False).to_pylist()[0]
        assert (row["prediction"], row["text"]) == (3.142, "Привет")
        return study

    study = study_of("1.csv", ";", "3,142", "cp1251", decimal=",", encoding="cp1251", metric="mae")
    study = study_of("2.csv", ",", "3.142", "utf-8", like=study)
    study = study_of("3.csv", ";", "3,142", "cp1251", like=study)
    with pytest.raises(fl.FewlabelsError, match="Say which mark"):
        study_of("4.csv", ";", "3.142", "utf-8", like=study)


def half_blind(seed, sign):
    """A model that sees one of the features that the label follows."""
    x = np.random.default_rng(seed).normal(size=(6, 1500))
    columns = {"prediction": (x[0] > 0).astype(int), **{f"x{i}": x[i] for i in range(6)}}
    return pa.table(columns), (x[0] + sign * x[1:].sum(0) > 0).astype(int)


def test_old_labels_narrow_the_interval_until_new_ones_contradict_them():
    def width(study):
        result = study.estimate()
        return result.high - result.low

    past = labeled(*half_blind(0, 1), 400)
    same, cold = (labeled(*half_blind(1, 1), 60, like=like) for like in (past, None))
    assert width(same) < 0.75 * width(cold)
    pool, truth = half_blind(2, -1)
    moved = fl.create_study(None, pool, like=past, rng=0)
    answer(moved, truth, 120, batch=30)
    result = moved.estimate()
    assert result.low < np.mean(pool["prediction"].to_numpy() == truth) < result.high
    assert width(moved) < width(cold)
    after_same, after_moved = (fl.create_study(None, pool, like=one) for one in (same, moved))
    assert after_same.status().n_outside_labels == 460
    assert after_moved.status().n_outside_labels == 120
    assert "contradicted 400 older ones" in notes(after_moved)


@pytest.mark.parametrize("ranks", [True, False])
def test_groups_take_a_later_model_for_this_pools_rows_alone(ranks):
    pool, grades = list_pools.search_pool(30)
    options = {"group": "query_id", "scale": (0, 2), "show": "text"}
    options |= {"rank": "rank", "metric": "ndcg"} if ranks else {"prediction": "score"}
    later = pool.select(["id", "other"])
    cold = fl.create_study(None, pool.drop_columns("other"), **options)
    list_pools.label(cold, grades, 30)
    study = fl.create_study(None, pool.drop_columns("other"), like=cold)
    assert study.status().n_outside_labels == 30
    for one in (cold, study):
        one.add_model(later, prediction="other")
    list_pools.label(study, grades, 30)
    assert study.compare().value == pytest.approx(cold.compare().value)
    assert cold.compare().value != 0


def test_a_metrics_options_are_passed_on_with_it():
    pool, options = binary_pool(100)[0], {"beta": 2.0, "k": 10, "at_precision": 0.8}
    first = fl.create_study(None, pool, metric=["fbeta", "precision", "recall"], **options)
    same, other = (fl.create_study(None, pool, like=first, metric=m) for m in (None, "precision"))
    assert same._file.settings.metric_options == options
    assert other._file.settings.metric_options == {}
