import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from sklearn.linear_model import LogisticRegression

import fewlabels as fl
from fewlabels.methods.registry import METHODS
from fewlabels.records import CERTAIN
from tests.indexes import GroupIndex, build
from tests.pools import answer, binary_pool, regression_pool

POOL, TRUTH = binary_pool(6000)
ACCURACY = (POOL["prediction"].to_numpy() == TRUTH).mean()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    build(POOL, folder, bits=3)
    return folder


def frame_ids(study):
    file = study._file
    return file.column("id").to_numpy()[file.frame().d > 0]


def start(source, **options):
    return fl.create_study(
        None, source, **{"method": "random", "frame_size": 400, "rng": 0} | options
    )


@pytest.mark.parametrize("method", METHODS)
def test_any_method_starts_from_an_index(folder, method):
    study = start(folder, method=method)
    answer(study, TRUTH, 60, 30)
    status, estimate = study.status(), study.estimate()
    assert (status.n_pool_rows, status.n_frame_rows) == (6000, 400)
    assert abs(estimate.value - ACCURACY) < 4 * estimate.std_error


@pytest.mark.parametrize("has_other_id", [False, True])
def test_rows_go_by_the_id_that_the_index_was_built_with(tmp_path, has_other_id):
    pool = POOL[:1000].append_column("ticket", pa.array([f"k{i}" for i in range(1000)]))
    fl.index(pool if has_other_id else pool.drop_columns("id"), tmp_path, id="ticket", bits=2)
    labels = {"ticket": ["k7", "k900"], "label": TRUTH[[7, 900]]}
    study = start(tmp_path, frame_size=50, labels=labels)
    assert sorted(study.export()["id"].to_pylist()) == labels["ticket"]
    plain = start(tmp_path, frame_size=50)
    assert plain.ask(1).column_names[0] == "ticket"
    assert plain.add_labels(labels).new == 2


def test_rng_chooses_the_rows(folder):
    first, again, other = (frame_ids(start(folder, rng=rng)) for rng in (1, 1, 2))
    assert np.array_equal(first, again)
    assert len(np.intersect1d(first, other)) < 200


def test_a_small_index_is_taken_whole_and_is_then_the_same_as_its_pool(folder):
    direct, indexed = (start(source, frame_size=None) for source in (POOL, folder))
    assert indexed._file.frame().is_whole_pool
    assert indexed._file.schema() == direct._file.schema()
    assert indexed.ask(20).equals(direct.ask(20))


def test_a_text_pool_keeps_its_ids_as_typed_and_gets_its_numbers(tmp_path):
    lines = [f"{i:04};{i % 2};0,{i % 9 + 1};{i},5" for i in range(500)]
    (tmp_path / "pool.csv").write_text("\n".join(["Key;prediction;score;size", *lines]))
    for name, options in {"named": {"id": "key"}, "unnamed": {}}.items():
        build(tmp_path / "pool.csv", tmp_path / name, **options)
        rows = start(tmp_path / name, id="key", frame_size=50).ask(10).to_pydict()
        assert list(rows) == ["Key", "size"]
        assert [f"{size - 0.5:04.0f}" for size in rows["size"]] == rows["Key"]


def test_rows_with_no_id_go_by_their_position_in_the_pool(tmp_path):
    build(POOL.drop_columns("id"), tmp_path, bits=2)
    study = start(tmp_path, labels={"id": [5, 5999], "label": [0, 1]})
    rows = study.ask(10)
    assert rows["x0"].equals(POOL["x0"].take(rows["id"]))
    assert {5, 5999} <= set(frame_ids(study))


def test_a_bad_cell_is_traced_to_its_row_in_the_pool(tmp_path):
    build(pa.table({"id": ["a", "b", "c"], "prediction": [1, None, 0]}), tmp_path)
    with pytest.raises(fl.FewlabelsError, match=r'row 2 of its pool \(id "b"\): the prediction'):
        start(tmp_path)


def test_a_model_is_run_on_the_frames_rows_only(tmp_path):
    build(POOL.drop_columns(["prediction", "score"]), tmp_path, bits=3)
    seen = []

    def model(rows):
        seen.append(rows.num_rows)
        return (rows["x0"].to_numpy() > 0.4).astype(int)

    study = start(tmp_path, model=model)
    answer(study, TRUTH, 200)
    assert seen == [400]
    assert abs(study.estimate().value - ACCURACY) < 4 * study.estimate().std_error


def test_one_index_serves_an_estimator_too(folder):
    x = POOL["x0"].to_numpy()[:, None]
    model = LogisticRegression().fit(x, TRUTH)
    rows = start(folder, model=model, features=["x0"]).ask(20, blind=False)
    assert rows["score"].to_numpy() == pytest.approx(model.predict_proba(x[rows["id"]])[:, 1])


def test_a_regression_starts_from_an_index(tmp_path):
    pool, truth = regression_pool(3000)
    build(pool, tmp_path)
    study = start(tmp_path, metric="mae")
    answer(study, truth, 100)
    error = np.abs(truth - pool["prediction"].to_numpy()).mean()
    assert abs(study.estimate().value - error) < 4 * study.estimate().std_error


@pytest.mark.parametrize("later", [False, True])
def test_seed_rows_are_found_by_id_and_stand_for_themselves(folder, later):
    ids = np.arange(0, 6000, 100)
    study = start(folder, labels=None if later else {"id": ids, "label": TRUTH[ids]})
    if later:
        study.add_labels(ids, TRUTH[ids])
    frame = study._file.frame()
    assert sorted(study._file.column("id").to_numpy()[frame.stratum == CERTAIN]) == list(ids)
    assert frame.d.sum() == pytest.approx(6000)
    with pytest.raises(fl.FewlabelsError, match='id "6000" is not in the pool'):
        study.add_labels([6000], [1])


def test_a_frame_too_small_for_the_partitions_is_refused(folder):
    with pytest.raises(fl.FewlabelsError, match=r"two rows of each partition\. Give 16 or more"):
        start(folder, frame_size=10)


def test_a_rare_prediction_is_noted_and_an_index_by_prediction_keeps_it_whole(tmp_path):
    pool, _ = binary_pool(6000, offset=-6)
    n_positive = int(pool["prediction"].to_numpy().sum())
    mixed = start(build(pool, tmp_path / "mixed", by="group"))
    apart = start(build(pool, tmp_path / "apart", by="prediction"))
    assert any("predicted as 1" in note for note in mixed.status().notes)
    assert not apart.status().notes
    assert apart._file.outputs().prediction.sum() == n_positive


def test_a_users_own_index_is_read_for_the_frame_alone():
    index = GroupIndex(POOL)
    study = start(index)
    answer(study, TRUTH, 200)
    assert index.rows_read == 400
    assert study.status().n_pool_rows == 6000
    assert abs(study.estimate().value - ACCURACY) < 4 * study.estimate().std_error


def test_seed_labels_on_a_users_own_index_need_their_rows():
    study = start(GroupIndex(POOL))
    ids = np.setdiff1d(np.arange(20), frame_ids(study))
    with pytest.raises(fl.FewlabelsError, match="this index cannot look it up"):
        study.add_labels(ids, TRUTH[ids])
    receipt = study.add_labels(POOL.take(ids).append_column("label", pa.array(TRUTH[ids])))
    assert receipt.new == len(ids)
    assert "only help to choose rows" in receipt.notes[0]


@pytest.mark.parametrize(
    ("method", "faulty", "message"),
    [
        ("partition_sizes", list, "partition_sizes"),
        ("partition_sizes", lambda: [0.5, 0.5], "whole number"),
        ("partition_sizes", lambda: [500, -1], "whole number"),
        ("sample", lambda u, n, rng: POOL.slice(0, n - 1), "as many rows as asked for"),
        ("sample", lambda u, n, rng: POOL.take([0] * n), "without replacement"),
        ("sample", lambda u, n, rng: POOL.slice(0, n).drop_columns("id"), 'no column "id"'),
        ("sample", lambda u, n, rng: POOL.slice(0, n), 'id "0" is in two partitions'),
        ("sample", lambda u, n, rng: list(range(n)), "Cannot read rows from .* list"),
    ],
)
def test_an_index_that_breaks_the_protocol_is_told_how(method, faulty, message):
    index = GroupIndex(POOL)
    setattr(index, method, faulty)
    with pytest.raises(fl.FewlabelsError, match=message):
        start(index)
