"""Studies that draw and label whole groups of rows, from the pool to the report."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics as sk

import fewlabels as fl
from tests.exchange.sheet_tools import ask_ids, command, fill
from tests.list_pools import label, recorded, search_pool

RANKED = {"group": "query_id", "rank": "rank", "scale": (0, 2)}


def new_study(pool, path=None, **options):
    return fl.create_study(path, pool, **{**RANKED, "rng": 0, "features": [], **options})


def changed(pool, name, row, value):
    cells = pool[name].to_pylist()
    cells[row] = value
    return pool.drop_columns(name).append_column(name, [cells])


def rows_of(pool, *queries):
    return [row for row, query in enumerate(pool["query_id"].to_pylist()) if query in queries]


def test_ranking_metrics_match_scikit_learn_and_their_definitions():
    pool, truth = search_pool()
    study = new_study(pool)
    label(study, truth, 60)
    table = pool.to_pandas().assign(grade=truth).sort_values("rank")
    lists = [rows.grade.to_numpy() for _, rows in table.groupby("query_id")]
    for k in (None, 3):
        ndcg = [sk.ndcg_score([grades], [-np.arange(len(grades))], k=k) for grades in lists]
        assert study.estimate("ndcg", k=k).value == pytest.approx(np.mean(ndcg))
        mrr = [any(grades[:k]) / (1 + np.argmax(grades > 0)) for grades in lists]
        assert study.estimate("mrr", k=k).value == pytest.approx(np.mean(mrr))
    hits = [np.count_nonzero(grades[:3]) for grades in lists]
    assert study.estimate("precision_at_k", k=3).value == pytest.approx(np.mean(hits) / 3)
    assert study.estimate("mean").value == pytest.approx(np.mean(truth))


def classified(n):
    """A model that is right or wrong on all of a group's rows at once."""
    pool, grades = search_pool(n)
    truth = (np.array(grades) > 0) * 1
    is_wrong = [int(name[1:]) % 3 == 0 for name in pool["query_id"].to_pylist()]
    return pool.select(["id", "query_id"]).append_column("prediction", [truth ^ is_wrong]), truth


def test_metrics_of_rows_match_scikit_learn():
    pool, truth = classified(60)
    study = new_study(pool, rank=None, scale=None)
    label(study, truth, 60)
    prediction = pool["prediction"].to_pylist()
    references = {"accuracy": sk.accuracy_score, "f1": sk.f1_score, "kappa": sk.cohen_kappa_score}
    for name, reference in references.items():
        assert study.estimate(name).value == pytest.approx(reference(truth, prediction))
    recalls = [one.value for one in study.estimate_per_class("recall")]
    assert recalls == pytest.approx(sk.recall_score(truth, prediction, average=None))


@pytest.mark.parametrize("is_ranked", [True, False])
def test_simulated_intervals_cover(is_ranked, monkeypatch):
    monkeypatch.setattr("fewlabels.simulation.simulate.RANDOM_REPEATS", 100)
    pool, truth = search_pool(300) if is_ranked else classified(300)
    truth = pa.table({"id": pool["id"], "label": truth})
    options = {"features": [], "n_jobs": 1, **(RANKED if is_ranked else {"group": "query_id"})}
    rows = fl.simulate(pool, truth, method="auto", budget=[40], repeats=30, **options).to_pylist()
    for row in rows:
        assert row["coverage"] >= 26 / 30
        assert row["width"] < (0.24 if is_ranked else 0.35)
        assert abs(row["bias"]) < 3 * row["bias_std_error"]


def test_a_frame_keeps_scattered_groups_whole_and_favours_no_size(tmp_path):
    pool, truth = search_pool(400)
    for number in range(4):
        pq.write_table(pool.take(np.arange(number, len(pool), 4)), tmp_path / f"{number}.parquet")
    sizes = []
    for rng in range(10):
        study = new_study(tmp_path, frame_size=200, method="random", rng=rng)
        rows = study.ask(400).to_pandas()
        assert 150 < len(rows) < 250
        assert sorted(rows.id) == rows_of(pool, *rows.query_id)
        sizes += rows.query_id.value_counts().tolist()
    assert np.mean(sizes) == pytest.approx(len(pool) / 400, abs=3 * 1.4 / np.sqrt(len(sizes)))
    study.tell(rows.id, [truth[id_] for id_ in rows.id])
    assert study.status().n_pool_rows == 400
    assert study.estimate().high - study.estimate().low > 0.1  # the frame is not the pool


@pytest.mark.parametrize("frame_size", [None, 400])
def test_seeds_a_second_ranker_slices_gates_and_the_report(frame_size, tmp_path):
    pool, truth = search_pool(200)
    seeded = rows_of(pool, "q1", "q2")
    seeds = pa.table({"id": seeded, "label": [truth[id_] for id_ in seeded]})
    study = new_study(pool.drop_columns("other"), labels=seeds, frame_size=frame_size)
    assert recorded(study) == {id_: truth[id_] for id_ in seeded}
    study.add_model(pool.select(["id", "other"]), prediction="other")
    label(study, truth, 80)

    census = new_study(pool, rank=["rank", "other"])
    label(census, truth, 200)
    for ours, exact in zip(
        [study.compare(), *study.estimate_by("team")],
        [census.compare(), *census.estimate_by("team")],
        strict=True,
    ):
        assert exact.low == exact.high
        assert ours.low < exact.value < ours.high < ours.low + 0.5
    assert study.check(at_least=0.3).verdict == "pass"
    assert study.forecast(margin=0.2).n_more == 0
    fl.report(study, tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "nDCG" in report
    assert "The pool has 200 groups" in report


def test_labelers_cannot_tell_the_rank():
    pool = search_pool(200)[0]
    rows = new_study(pool.append_column("bm", pool["score"]).sort_by("rank")).ask(200).to_pandas()
    assert not {"rank", "score", "bm"} & {*rows}
    firsts = pool["rank"].take(rows.groupby("query_id").id.first().to_numpy()).to_numpy()
    assert 0.15 < np.mean(firsts == 1) < 0.45


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_a_half_labeled_group_is_kept_but_is_no_answer(suffix, tmp_path):
    pool, truth = search_pool()
    pq.write_table(pool, tmp_path / "pool.parquet")
    path, sheet = tmp_path / "s.study", tmp_path / f"sheet{suffix}"
    flags = ["--group", "query_id", "--rank", "rank", "--scale", "0,2", "--method", "random"]
    assert command("init", path, tmp_path / "pool.parquet", *flags) == 0
    with fl.load_study(path) as study:
        ids = ask_ids(study, sheet, 3)
        fill(sheet, [truth[id_] for id_ in ids[:-1]])
        receipt = fl.tell(study, sheet)
        assert (receipt.new, study.estimate().n_labels) == (2, 2)
        assert f'such as id "{ids[-1]}"' in str(receipt)
    with fl.load_study(path) as study:
        assert study.tell(ids[-1:], [truth[ids[-1]]]).new == 1
        assert recorded(study) == {id_: truth[id_] for id_ in ids}
        assert study.tell(ids[:1], [(truth[ids[0]] + 1) % 3]).corrected == 1
        assert fl.tell(study, sheet).corrected == 0  # an old sheet undoes no correction
        assert recorded(study)[ids[0]] != truth[ids[0]]


def test_a_row_that_cannot_be_labeled_is_said_to_be_left_out():
    pool, truth = search_pool(10)
    study = new_study(pool)
    label(study, ["?", *truth[1:]], 10)
    assert "10.0% of groups have a row that cannot be labeled" in str(study.estimate())
    assert study.estimate("mean").value == pytest.approx(np.mean(truth[1:]))


def test_a_bad_label_names_its_row_and_records_nothing():
    study = new_study(search_pool()[0], method="random")
    ids = study.ask(2)["id"].to_pylist()
    with pytest.raises(fl.FewlabelsError, match=f'id "{ids[-1]}".*Nothing was recorded'):
        study.tell(ids, [*[0] * len(ids[1:]), 3])
    assert study.export()["label"].null_count == len(ids)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("query_id", None, 'row 8.*the group in "query_id" is missing'),
        ("query_id", " ", 'row 8.*the group in "query_id" is missing'),
        ("rank", None, 'row 8.*the rank in "rank" is missing'),
        ("rank", 0.5, "row 8.*not a whole number"),
    ],
)
def test_a_bad_row_is_named_though_it_be_outside_the_frame(column, value, message):
    with pytest.raises(fl.FewlabelsError, match=message):
        new_study(changed(search_pool()[0], column, 7, value), frame_size=10)


def test_tied_ranks_and_a_group_past_the_limit():
    with pytest.raises(fl.FewlabelsError, match=r"row 3.*the same rank"):
        new_study(pa.table({"query_id": [1, 2, 1], "rank": [1, 1, 1]}))
    with pytest.raises(fl.FewlabelsError, match=r'row 2.*group "b" has 1,001 rows, past the limit'):
        new_study(pa.table({"query_id": ["a", *"b" * 1001], "rank": range(1002)}))


def test_what_does_not_apply_is_refused():
    pool = search_pool(10)[0]
    for options, message in [
        ({"method": "score-bins"}, "was not made for"),
        ({"group": None}, "A rank is within a group"),
        ({"scale": None}, "the range of grades"),
        ({"scale": (1, 5)}, "needs grades from 0"),
        ({"overlap": 0.2}, "one by one"),
        ({"metric": "precision_at_k"}, "needs k="),
    ]:
        with pytest.raises(fl.FewlabelsError, match=message):
            new_study(pool, **options)
    with pytest.raises(fl.FewlabelsError, match="only ranks"):
        new_study(pool).estimate("mae")
    with pytest.raises(fl.FewlabelsError, match="differs within a group"):
        new_study(pool).estimate_by("text")


@pytest.mark.parametrize("columns", [["doc"], ["doc", "query_id"]])
def test_a_file_of_seed_labels_goes_by_the_rows_ids_and_not_the_groups(columns):
    rows = np.arange(60)
    pool = pa.table({"doc": rows, "query_id": rows // 3, "rank": rows % 3})
    study = new_study(pool, id="doc", method="random")
    study.add_labels(pool[30:33].select(columns).append_column("label", [[2, 2, 2]]))
    assert sorted(study.export()["id"].to_pylist()) == [30, 31, 32]


def test_a_gates_value_lies_within_bounds_that_count_partly_labeled_groups():
    pool = {"query": [0, 0, 1, 1], "rank": [1, 2, 1, 2], "text": list("abcd")}
    study = fl.create_study(None, pool, group="query", rank="rank", scale=(0, 1), metric="mrr")
    study.ask(2)
    study.tell([0, 1, 2, 3], [0, 1, 1, "?"])
    assert study.estimate().value == 0.5  # it leaves the second query out
    check = study.check(at_least=0.7)
    assert (check.verdict, check.low, check.value) == ("pass", 0.75, 0.75)


def test_seed_labels_are_checked_by_the_predictions_beside_them():
    pool, truth = classified(20)
    study = new_study(pool, rank=None, scale=None, method="random")
    seeds = pool.select(["id", "prediction"]).append_column("label", [truth])
    with pytest.raises(fl.FewlabelsError, match="another prediction"):
        study.add_labels(changed(seeds, "prediction", 3, 1 - pool["prediction"][3].as_py()))
    assert study.add_labels(seeds).new == 20
