"""A pool that grows."""

import json
import sqlite3

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import fewlabels as fl
from fewlabels.cli.app import app
from fewlabels.store import parts
from tests import list_pools, pools
from tests.pools import answer


def days(sizes, wrong, seed=0):
    """A table for each day, and all labels. The score does not tell how often a day is wrong."""
    rng, tables, truth, start = np.random.default_rng(seed), [], [], 0
    for day, (n, share) in enumerate(zip(sizes, wrong, strict=True)):
        score = rng.random(n)
        prediction = (score >= 0.5).astype(int)
        columns = {"id": start + np.arange(n), "prediction": prediction, "score": score}
        tables.append(pa.table(columns | {"day": [f"day{day}"] * n}))
        truth.append(np.where(rng.random(n) < share, 1 - prediction, prediction))
        start += n
    return tables, np.concatenate(truth)


def accuracy(tables, truth):
    prediction = pa.concat_tables(tables)["prediction"].to_numpy()
    return np.mean(prediction == truth[: len(prediction)])


def ends(result):
    return pytest.approx((result.low, result.value, result.high))


def started(table, path=None, **options):
    return fl.create_study(path, table, **{"rng": 0, "features": [], "keep": "day", **options})


@pytest.mark.parametrize("frame_size", [None, 700])
@pytest.mark.parametrize("n_labels", [123, 600])
def test_an_old_slice_stays_as_it_was(frame_size, n_labels):
    (old, new), truth = days([600, 3000], [0.1, 0.4])
    study = started(old, frame_size=frame_size)
    answer(study, truth, n_labels, 41)
    [before], gate = study.estimate_by("day"), study.check(at_least=0.7)
    study.add_rows(new)
    after, unknown = study.estimate_by("day")
    assert (after.low, after.value, after.high) == ends(before)
    assert np.isnan(unknown.value)
    assert study.check(at_least=0.7, by="day", slices="day0").verdict == gate.verdict == "pass"


def test_rows_with_no_label_widen_the_interval_and_get_the_next_labels():
    (old, new), truth = days([2000, 2000], [0.05, 0.6])
    study = started(old)
    answer(study, truth, 305, 61)
    assert study.add_rows(new).n_pool_rows == 4000
    found = study.estimate()
    assert found.low < 0.48 < 0.95 < found.high
    assert "Added rows make up 50.0%" in found.notes[0]
    assert study.check(at_least=0.8).verdict == "undecided"
    assert min(answer(study, truth, 200, 50)) >= 2000
    found = study.estimate()
    assert found.low < accuracy([old, new], truth) < found.high < found.low + 0.1
    assert study.check(at_least=0.8).verdict == "fail"
    plan = study.forecast(margin=0.02)
    assert min(answer(study, truth, plan.n_more)) < 2000
    assert (study.estimate().high - study.estimate().low) / 2 == pytest.approx(0.02, rel=0.3)
    assert study.labels()["weight"].to_numpy().sum() == pytest.approx(4000, rel=0.1)


def test_intervals_cover_a_pool_that_drifts():
    errors, widths, hits = [], [], 0
    for seed in range(30):
        tables, truth = days([900, 300, 2000, 600], [0.05, 0.5, 0.15, 0.35], seed)
        study = started(tables[0], frame_size=1000, rng=seed)
        answer(study, truth, 33)
        for table in tables[1:]:
            study.add_rows(table)
            answer(study, truth, 45)
        found, true = study.estimate(), accuracy(tables, truth)
        hits += found.low <= true <= found.high
        errors.append(found.value - true)
        widths.append(found.high - found.low)
    assert hits >= 26
    assert np.mean(widths) < 0.19
    assert abs(np.mean(errors)) < 3 * np.std(errors) / np.sqrt(30)


def test_what_is_stored_grows_with_the_days_and_not_with_their_square(tmp_path):
    tables, truth = days([400] * 16, [0.2] * 16)
    study = started(tables[0], tmp_path / "s.study")
    for table in tables[1:]:
        study.add_rows(table)
        answer(study, truth, 10)
    with sqlite3.connect(tmp_path / "s.study") as file:
        sizes = file.execute("SELECT length(arrays) FROM fit WHERE is_cut").fetchall()
    assert np.mean(sizes[-5:]) < 1.5 * np.mean(sizes[:5])
    assert fl.trend(study, by="day")["period"].to_pylist() == [f"day{n}" for n in range(16)]


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("frame_size", [None, 50])
def test_the_same_rows_are_added_once(has_ids, frame_size):
    tables, _ = days([500, 500, 500], [0.1] * 3)
    tables = [table if has_ids else table.drop("id") for table in tables]
    study = started(tables[0], frame_size=frame_size)
    added = [study.add_rows(tables[day]).n_rows for day in (1, 1, 2, 1)]
    assert added == [500, 0, 500, 0]
    assert frame_size or not study.add_rows(tables[0]).n_rows
    ids = study.ask(1500)["id"].to_pylist()
    assert len(set(ids)) == study.status().n_frame_rows
    assert study.status().n_pool_rows == 1500 > max(ids) >= 1000


def test_a_log_with_no_ids_that_grew_is_refused():
    log = pa.concat_tables(days([300] * 4, [0.1] * 4)[0]).drop("id")
    study = started(log[:300])
    study.add_rows(log[300:600])
    for again in (log, log[300:]):
        with pytest.raises(fl.FewlabelsError, match="would count twice"):
            study.add_rows(again)
    assert study.add_rows(log[600:]).n_pool_rows == 1200


def test_an_added_part_that_belies_the_beliefs_gets_an_interval_like_wilsons():
    (old, new), truth = days([500, 1000], [0.0, 0.5])
    old, new = (changed(t, "score", pc.cast(t["prediction"], "float64")) for t in (old, new))
    study = started(old)
    answer(study, truth, 150)
    study.add_rows(new)
    answer(study, truth, 30)
    found = study.estimate_by("day")[1]
    assert 0.15 < found.high - found.value < 0.2


def changed(table, name, values):
    return table.set_column(table.column_names.index(name), name, pa.array(values))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: changed(t, "id", [*range(1000, 3999), 7]), 'row 3000: .* id is "?7'),
        (lambda t: changed(t, "id", [f"x{n}" for n in range(3000)]), "its type is int64"),
        (lambda t: t.drop("day"), "lacks day"),
        (lambda t: t.drop("score"), "lacks score"),
        (lambda t: t.drop("prediction"), "no column"),
        (lambda t: changed(t, "prediction", [0] * 2999 + [2]), "row 3000: .*new_classes="),
        (lambda t: changed(t, "score", pc.multiply(t["score"], 100)), "from 0 to 1"),
        (lambda t: t[:0], "no rows"),
    ],
)
def test_rows_that_do_not_fit_are_refused(change, message):
    (old, new), _ = days([100, 3000], [0.1] * 2)
    study = started(old, frame_size=100)
    with pytest.raises(fl.FewlabelsError, match=message):
        study.add_rows(change(new))
    assert study.status().n_pool_rows == 100


def test_a_failure_halfway_leaves_the_study_as_it_was(tmp_path, monkeypatch):
    (old, new), truth = days([500, 500], [0.1] * 2)
    study = started(old, tmp_path / "s.study")
    answer(study, truth, 25)
    before = (tmp_path / "s.study").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(parts, "write_part", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            study.add_rows(new)
    assert (tmp_path / "s.study").read_bytes() == before
    assert study.add_rows(new).n_pool_rows == 1000


def test_a_rare_value_that_the_frame_missed_is_allowed_for():
    (old, new), truth = days([100, 50_000], [0.0, 0.5])
    study = started(old, frame_size=100)
    answer(study, truth, 100)
    study.add_rows(changed(new, "day", ["day0"] * 30 + ["day1"] * 49_970))
    assert study.estimate_by("day")[0].low < 0.88


def test_a_threshold_allows_for_high_scores_that_an_added_frame_missed():
    rng = np.random.default_rng(0)
    score = np.concatenate([np.linspace(0, 1, 200), 0.9 * rng.random(50_000), [0.99] * 10])
    truth = (score >= 0.5).astype(int)
    pool = pa.table({"prediction": truth.copy(), "score": score, "day": [0] * len(score)})
    truth[-10:] = 0
    study = started(pool[:200], frame_size=200)
    answer(study, truth, 200)
    study.add_rows(pool[200:])
    answer(study, truth, 30)
    found = study.estimate("precision", threshold=0.95)
    assert found.low < truth[score >= 0.95].mean() < found.value == 1
    assert not study.check("precision", threshold=0.95, at_least=0.9)


KINDS = {
    "classes": (pools.multiclass_pool, {"metric": "macro_f1"}),
    "numbers": (pools.regression_pool, {"metric": "mae"}),
    "judge": (pools.judged_pool, {"judge": "verdict", "pos_label": "pass"}),
    "pair": (pools.paired_pool, {"judge": "winner", "pair": ("left", "right")}),
    "text": (pools.transcript_pool, {"label_type": "text"}),
    "rubric": (pools.rubric_pool, {"questions": pools.rubric()}),
    "scale": (pools.rated_pool, {"judge": ["harsh", "fair"], "scale": (1, 5)}),
    "tags": (list_pools.tag_pool, {}),
    "spans": (list_pools.span_pool, {}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_pool_in_parts_comes_to_the_figure_of_the_whole(kind):
    make, options = KINDS[kind]
    pool, truth = make(150)
    whole, grown = (fl.create_study(None, t, rng=0, **options) for t in (pool, pool[:100]))

    def label(study, n):
        ids = study.ask(n)["id"].to_pylist()
        study.tell(ids, [truth[i] for i in ids])
        return study.estimate()

    exact = label(whole, 150).value
    label(grown, 50)
    grown.add_rows(pool[100:])
    assert not grown.estimate().high - grown.estimate().low < 0.2
    midway = label(grown, 40)
    assert midway.low < exact < midway.high
    assert ends(label(grown, 150)) == (exact,) * 3


def test_a_new_value_of_aim_by_gets_the_labels_of_a_slice():
    (old, new), truth = days([5000, 300], [0.1] * 2)
    study = started(old, aim_by="day")
    answer(study, truth, 100)
    study.add_rows(new)
    assert np.count_nonzero(np.array(answer(study, truth, 100)) >= 5000) > 70


def test_a_later_model_is_compared_on_all_parts():
    (old, new), truth = days([300, 300], [0.3] * 2)
    study = started(old)
    study.add_model(pa.table({"id": old["id"], "better": truth[:300]}), prediction="better")
    with pytest.raises(fl.FewlabelsError, match="Added rows need the study's columns"):
        study.add_rows(new)
    study.add_rows(new.append_column("better", [truth[300:]]))
    answer(study, truth, 600)
    assert study.compare().low == pytest.approx(1 - accuracy([old, new], truth))


def test_groups_are_added_whole():
    pool, truth = list_pools.search_pool(60)[:2]
    is_old = pc.less(pool["query_id"], "q4")
    study = fl.create_study(None, pool.filter(is_old), group="query_id", rank="rank", scale=(0, 2))
    new = pool.filter(pc.invert(is_old))
    with pytest.raises(fl.FewlabelsError, match="already has a row whose query_id"):
        study.add_rows(changed(pool, "id", np.arange(len(pool)) + 1000))
    assert study.add_rows(new).n_pool_rows == 60
    assert len(answer(study, np.array(truth), 1000)) == len(pool)
    assert study.estimate().low == study.estimate().high


def test_an_eleventh_system_joins_the_leaderboard_and_wins():
    rng, system = np.random.default_rng(0), np.repeat(np.arange(11), 300)
    truth = np.clip(np.round(rng.normal(2 + 0.1 * system + (system == 10), 0.7)), 1, 5)
    columns = {"id": np.arange(3300), "system": np.char.add("s", system.astype(str))}
    pool = pa.table(columns | {"text": [f"this is the answer {n} of all" for n in range(3300)]})
    study = fl.create_study(None, pool[:3000], system="system", scale=(1, 5), rng=0)
    answer(study, truth, 400)
    before = study.leaderboard().to_pandas().set_index("name")
    study.add_rows(pool[3000:])
    after = study.leaderboard().to_pandas().set_index("name").loc[before.index]
    assert list(after.high - after.low) == pytest.approx(list(before.high - before.low), 0.02)
    assert "s10" in study.best(within=1.5).contenders
    assert min(answer(study, truth, 30)) >= 3000
    answer(study, truth, 200)
    assert (study.best().name, study.best().is_decided) == ("s10", True)


def test_a_judge_is_run_on_added_rows():
    tables, truth = days([4000, 4000], [0.1, 0.4])
    study = started(tables[0], show="day")
    for table in (None, tables[1]):
        if table is not None:
            study.add_rows(table)
        study.run_judge(lambda rows: truth[rows["id"].to_numpy()], budget=1500, name="oracle")
        answer(study, truth, 100, 50)
    found = study.estimate()
    assert found.low < accuracy(tables, truth) < found.high < found.low + 0.11


def test_columns_that_the_study_lacks_are_named():
    (old, new, newer), _ = days([100] * 3, [0.1] * 3)
    study = started(old)
    assert not study.add_rows(new.rename_columns({"day": "Day"})).notes
    wider = newer.append_column("region", newer["day"]).append_column("label", newer["prediction"])
    [note] = study.add_rows(wider).notes
    assert "no such column: region, label. Give labels to add-labels" in note


def test_the_command(tmp_path):
    (old, new), _ = days([100, 200], [0.1] * 2)
    pq.write_table(old, tmp_path / "old.parquet")
    pa.csv.write_csv(changed(new, "prediction", [2] * 200), tmp_path / "new.csv")
    started(tmp_path / "old.parquet", tmp_path / "s.study")
    command = ["add-rows", str(tmp_path / "s.study"), str(tmp_path / "new.csv"), "--new-class=2"]
    assert "Added 200 rows. The pool has 300." in CliRunner().invoke(app, command).output
    assert json.loads(CliRunner().invoke(app, [*command, "--json"]).output)["n_rows"] == 0


def scored_rows(start, **odd):
    score = np.random.default_rng(start).random(200)
    columns = {"id": start + np.arange(200), "prediction": (score >= 0.5).astype(int)}
    columns |= {"b": (score >= 0.4).astype(int), "maker": np.array(["x", "y"] * 100)}
    columns |= {name: score.copy() for name in ("score", "b_score", "proba_1", "size", "minutes")}
    for name, value in odd.items():
        columns[name][3] = value
    return columns


@pytest.mark.parametrize(
    ("options", "odd"),
    [
        ({"cost": "minutes"}, {"minutes": np.inf}),
        ({"cost": "minutes"}, {"minutes": -1}),
        ({"weight": "size"}, {"size": np.inf}),
        ({"system": "maker"}, {"maker": ""}),
        ({}, {"proba_1": np.inf}),
    ],
)
def test_added_rows_are_refused_as_first_rows_are(options, odd):
    with pytest.raises(fl.FewlabelsError, match="row 4") as first:
        fl.create_study(None, scored_rows(0, **odd), **options)
    study = fl.create_study(None, scored_rows(0), **options)
    with pytest.raises(fl.FewlabelsError) as added:
        study.add_rows(scored_rows(200, **odd))
    assert str(added.value) == f"{first.value}\nNo rows were added."


def test_added_scores_must_be_on_the_studys_scale():
    study = fl.create_study(None, scored_rows(0), prediction=["prediction", "b"])
    for odd in ({"b_score": -5}, {"b_score": 500}, {"proba_1": 70}):
        with pytest.raises(fl.FewlabelsError, match=r"Give (it|them) from 0 to 1"):
            study.add_rows(scored_rows(200, **odd))
    # An infinite score is the surest one, here as in the first rows.
    assert study.add_rows(scored_rows(200, score=np.inf)).n_rows == 200
    assert study._file.outputs().score[203] == 1


def test_a_pool_that_grew_can_be_reviewed_and_then_sliced():
    tables, truth = days([400, 300], [0.1, 0.4])
    study = started(tables[0], frame_size=200)
    study.add_rows(tables[1])
    answer(study, truth, 120)
    ids = study.ask(100, review=True)["id"].to_pylist()
    study.tell(ids, truth[ids], review=True)
    first, second = study.estimate_by("day")
    assert 0.7 < first.low < accuracy(tables[:1], truth) < first.high
    assert 0.35 < second.low < 0.6 < second.high < 0.8
