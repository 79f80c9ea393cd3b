import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fewlabels as fl
from fewlabels.methods.papers.hashing.codes import hash_rows
from fewlabels.methods.papers.stratified import partitions
from fewlabels.pool.roles.outputs import read_outputs
from fewlabels.pool.sampling import later_rows
from fewlabels.questions.classes import Classes
from fewlabels.records import CERTAIN
from fewlabels.study import fitting
from fewlabels.study.reframing import feature_builder
from tests.indexes import GroupIndex, build
from tests.intervals import assert_cover
from tests.pools import answer, binary_pool, regression_pool

POOL, TRUTH = binary_pool(4000)
ACCURACY = (POOL["prediction"].to_numpy() == TRUTH).mean()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    build(POOL, folder, bits=3)
    return folder


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built, tmp_path / "index")


def start(source, path=None, full_scan=False, **options):
    settings = {"bits": 2, "refit_every": 20} | ({"full_scan": True} if full_scan else {})
    defaults = {"method": "slogistic", "method_options": settings, "frame_size": 300, "rng": 0}
    return fl.create_study(path, source, **defaults | options)


def frames(study):
    return study._file.snapshot().history().frames


def n_samples(study):
    return len({frame.sample for frame in frames(study)})


def test_new_strata_bring_a_new_frame_and_other_fits_do_not(built):
    study, counts = start(built), []
    for _ in range(7):
        answer(study, TRUTH, 10)
        counts.append(n_samples(study))
    assert counts == [1, 1, 2, 2, 3, 3, 4]
    assert [frame.d.sum() for frame in frames(study)] == pytest.approx([4000] * 4)


def test_frames_come_less_often_as_the_labels_grow(built):
    study = start(built)
    answer(study, TRUTH, 300, 20)
    assert n_samples(study) == 10  # at 20, 40, 60, 80, 100, 120, 160, 200 and 240 labels


def test_a_frame_that_is_labeled_in_full_is_followed_by_another(built):
    study = start(built, frame_size=50)
    assert len(answer(study, TRUTH, 120)) == 120


def test_a_frame_with_no_predicted_positive_does_not_make_precision_look_sure():
    pool, truth = binary_pool(20_000, offset=-6.5)
    n_without = 0
    for rng in range(6):
        study = start(GroupIndex(pool), metric="precision", frame_size=200, rng=rng)
        answer(study, truth, 60, 20)
        n_without += not study._file.outputs().prediction[frames(study)[-1].d > 0].any()
        assert not study.estimate().high - study.estimate().low < 0.2
    assert n_without


def test_other_methods_keep_to_one_frame(built):
    study = start(built, method="seqproj")
    answer(study, TRUTH, 60, 20)
    assert n_samples(study) == 1


def test_a_frame_is_shared_out_by_eq_15_and_17_from_all_rows_read_so_far(built):
    study = start(built)
    answer(study, TRUTH, 600, 200)
    study.ask(1)
    history = study._file.snapshot().history()
    *earlier, last = history.frames
    state = history.fit(history.latest_fit).state
    partition = np.max([frame.stratum for frame in earlier], axis=0)
    seen = partition >= 0
    p_b_u = partitions.stratum_shares(partition[seen], state["stratum"][seen], last.sizes / 4000, 4)
    wanted = partitions.next_frame(
        last.sizes, p_b_u, state["stratum_mean"], state["stratum_std"], 600
    )
    assert seen.sum() > 400
    assert np.bincount(last.stratum[last.stratum >= 0]) == pytest.approx(wanted, abs=1)
    assert np.abs(wanted - 600 * last.sizes / 4000).max() > 2


def test_later_frames_favour_the_partition_of_a_rare_positive_prediction():
    pool, truth = binary_pool(20_000, offset=-6.5)  # 0.4% are predicted positive
    study = start(GroupIndex(pool, "prediction"), metric="f1")
    answer(study, truth, 40, 20)
    assert n_samples(study) == 2
    assert np.count_nonzero(frames(study)[-1].stratum == 1) > 10 * 0.004 * 300


def test_a_row_that_is_read_twice_is_one_row_and_is_asked_for_once(built):
    study = start(built, frame_size=2000)
    asked = answer(study, TRUTH, 100, 20)
    file = study._file
    ids = file.column("id")
    assert len(ids.unique()) == len(ids) < sum(np.count_nonzero(f.d) for f in frames(study))
    assert file.column("x0").equals(POOL["x0"].take(ids))
    assert len(set(asked)) == 100


def test_reopening_changes_nothing(built, tmp_path):
    kept, path = start(built), tmp_path / "a.study"
    start(built, path).close()
    for _ in range(3):
        with fl.load_study(path) as study:
            assert answer(study, TRUTH, 20) == answer(kept, TRUTH, 20)
    assert fl.load_study(path).estimate() == kept.estimate()
    assert n_samples(kept) == 3


def test_estimates_over_several_frames_are_unbiased_and_their_intervals_cover():
    """The frames are so small that their own variance is about half of the whole."""
    index, results = GroupIndex(POOL), []
    for rng in range(100):
        study = start(index, frame_size=40, rng=rng, features=["x0"])
        answer(study, TRUTH, 60, 20)
        results.append(study.estimate())
    errors = [one.value - ACCURACY for one in results]
    assert n_samples(study) == 3
    assert abs(np.mean(errors)) < 3 * np.std(errors) / 10
    assert_cover(ACCURACY, *results, misses=10, widest=0.26)


def test_seed_rows_stand_for_themselves_in_every_later_frame(built):
    first, later = np.arange(0, 3000, 30), np.arange(3001, 4000, 30)
    study = start(built, labels={"id": first, "label": TRUTH[first]})
    assert n_samples(study) == 2
    answer(study, TRUTH, 40, 20)
    later = np.setdiff1d(later, study._file.column("id"))
    study.add_labels(later, TRUTH[later])
    answer(study, TRUTH, 60, 20)
    last = frames(study)[-1]
    certain = study._file.column("id").to_numpy()[last.stratum == CERTAIN]
    assert sorted(certain) == [*first, *later]
    assert last.d.sum() == pytest.approx(4000)


def test_without_its_index_a_study_estimates_and_goes_on_from_its_last_frame(
    folder, tmp_path, caplog
):
    study = start(folder, tmp_path / "a.study")
    answer(study, TRUTH, 40, 20)
    before = study.estimate()
    shutil.rmtree(folder)
    study = fl.load_study(tmp_path / "a.study")
    assert study.estimate() == before
    assert not caplog.text
    assert len(answer(study, TRUTH, 40, 20)) == 40
    assert n_samples(study) == 2
    assert f"The index at {folder} is out of reach" in caplog.text


def test_seed_labels_say_that_they_need_the_index_and_take_its_new_place(folder, tmp_path):
    study = start(folder)
    ids = np.setdiff1d(np.arange(10), study._file.column("id"))
    folder.rename(tmp_path / "moved")
    with pytest.raises(fl.FewlabelsError, match=r"the index is needed.*--pool"):
        study.add_labels(ids, TRUTH[ids])
    assert study.add_labels(ids, TRUTH[ids], pool=tmp_path / "moved").new == len(ids)


def test_a_changed_index_is_named_and_building_it_again_mends_it(folder):
    study = start(folder)
    answer(study, TRUTH, 20)
    shutil.rmtree(folder)
    build(POOL.set_column(2, "score", POOL["score"][::-1]), folder, bits=3)
    with pytest.raises(fl.FewlabelsError, match=r"index\.json: this is not the index that"):
        study.ask(20)
    shutil.rmtree(folder)
    build(POOL, folder, bits=3)
    answer(study, TRUTH, 20)
    assert (n_samples(study), study.status().n_labels) == (2, 40)


def test_a_truncated_file_is_named_with_a_way_to_go_on(folder):
    study = start(folder)
    answer(study, TRUTH, 20)
    file = next(folder.glob("*.arrows"))
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(fl.FewlabelsError, match=rf"(?s){file.name}: .*move the index away"):
        study.ask(20)
    assert study.estimate().n_labels == 20


def test_a_model_is_run_on_each_frame_while_it_is_at_hand(built, tmp_path, caplog):
    def model(rows):
        return {"prediction": (rows["x1"].to_numpy() > 0).astype(int), "score": rows["x1"]}

    study = start(built, tmp_path / "a.study", model=model)
    answer(study, TRUTH, 60, 20)
    file = study._file
    assert n_samples(study) == 3
    assert file.column("score").equals(file.column("x1"))
    assert np.array_equal(file.outputs().prediction, file.column("x1").to_numpy() > 0)
    reopened = fl.load_study(tmp_path / "a.study")
    answer(reopened, TRUTH, 20)
    assert n_samples(reopened) == 3
    assert "need the model" in caplog.text


def test_predictions_from_a_threshold_are_made_for_later_frames(built):
    study = start(built, threshold=0.8)
    answer(study, TRUTH, 40, 20)
    outputs = study._file.outputs()
    assert n_samples(study) == 2
    assert np.array_equal(outputs.prediction, outputs.score >= 0.8)


def test_a_regression_reads_new_frames():
    pool, truth = regression_pool(3000)
    study = start(GroupIndex(pool.append_column("group", pa.array(truth > 30))), metric="mse")
    answer(study, truth, 60, 20)
    assert n_samples(study) == 3
    assert study.estimate().low > 0


def changing_index(column, values):
    """Shows rows like the first frame's until it is told otherwise."""
    index = GroupIndex(POOL)
    return index, lambda: setattr(
        index, "table", POOL.set_column(POOL.column_names.index(column), column, values)
    )


def test_a_class_that_only_a_later_frame_predicts_is_added_unless_classes_were_given():
    for classes in (None, [0, 1]):
        index, change = changing_index("prediction", pa.array(np.arange(4000) % 3))
        study = start(index, classes=classes)
        answer(study, TRUTH, 20)
        change()
        if classes:
            with pytest.raises(fl.FewlabelsError, match='prediction "2" is not a class'):
                study.ask(20)
        else:
            answer(study, TRUTH, 20)
            assert study.status().classes == (0, 1, 2)
            assert 0 < study.estimate().value < 1


def test_an_id_that_two_frames_give_to_different_rows_is_refused(tmp_path):
    build(POOL.set_column(0, "id", pa.array(np.arange(4000) % 3900)), tmp_path, by="group")
    with pytest.raises(fl.FewlabelsError, match="is also that of"):
        answer(start(tmp_path, frame_size=100, rng=1), TRUTH, 400, 20)


def test_a_frame_that_another_process_has_overtaken_is_dropped(built, tmp_path, monkeypatch):
    study = start(built, tmp_path / "a.study")
    answer(study, TRUTH, 20)
    read = fitting.read_fresh_frame

    def overtaken(*arguments):
        monkeypatch.undo()
        fresh = read(*arguments)
        fl.load_study(tmp_path / "a.study").ask(5)
        return fresh

    monkeypatch.setattr(fitting, "read_fresh_frame", overtaken)
    assert study.ask(5).num_rows == 5
    assert n_samples(study) == 2


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_full_scan_gives_the_strata_their_exact_weights(tmp_path, monkeypatch, with_ids):
    monkeypatch.setattr(later_rows, "_CHUNK_BYTES", 1)
    pool = POOL if with_ids else POOL.drop_columns("id")
    for number in range(2):
        pq.write_table(pool.slice(2000 * number, 2000), tmp_path / f"{number}.parquet")
    seeds = np.arange(0, 4000, 100)
    study = start(tmp_path, full_scan=True, labels={"id": seeds, "label": TRUTH[seeds]})
    answer(study, TRUTH, 30, 10)
    later = np.setdiff1d(np.arange(1, 4000, 400), study._file.column("id"))
    study.add_labels(later, TRUTH[later])

    file = study._file
    state = file.fit(file.snapshot().history().latest_fit).state
    outputs = read_outputs(POOL.column, file.settings.roles.models[0], Classes((0, 1)))
    exact = np.bincount(hash_rows(state, feature_builder(file)(POOL), outputs), minlength=4)
    assert np.bincount(state["stratum"], file.frame().d, 4) == pytest.approx(exact)
    assert np.count_nonzero(exact) > 1
    assert np.count_nonzero(file.frame().d) < 500
    assert (file.frame().stratum == CERTAIN).sum() == len(seeds) + len(later) > len(seeds)
    assert study.estimate(estimator="published").value == pytest.approx(
        exact @ state["stratum_mean"] / 4000
    )


def test_a_plain_pool_is_scanned_again_only_on_request_and_a_changed_one_is_named(tmp_path):
    pq.write_table(POOL, tmp_path / "pool.parquet")
    plain, exact = (start(tmp_path / "pool.parquet", full_scan=scan) for scan in (False, True))
    pq.write_table(POOL.slice(1), tmp_path / "pool.parquet")
    answer(plain, TRUTH, 40, 20)
    assert n_samples(plain) == 1
    with pytest.raises(fl.FewlabelsError, match=r"pool\.parquet: this is not the pool"):
        answer(exact, TRUTH, 40, 20)
