import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv
import pyarrow.parquet as pq
import pytest

import fewlabels as fl
from fewlabels.errors import FewlabelsError
from fewlabels.origin import origin_from_json, origin_to_json
from fewlabels.pool import request
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.sample import sample_pool
from fewlabels.pool.sampling.later_rows import conform
from fewlabels.pool.sampling.lookup import find_rows
from fewlabels.pool.sampling.strata import allocate
from fewlabels.questions.classes import Classes
from fewlabels.questions.numbers import Numbers
from fewlabels.records import CERTAIN
from fewlabels.values.columns import CellError


def draw(source, **options):
    return sample_pool(source, PoolRequest(**options))


def test_a_pool_that_fits_is_kept_whole(pool):
    sample = draw(pool, frame_size=10**9)
    assert sample.table.equals(pool)
    assert sample.frame.is_whole_pool
    assert sample.roles.features == sample.roles.show == ("x", "city")
    assert stored(sample.origin) == sample.origin


def test_the_frame_keeps_rare_and_uncertain_rows_and_exact_sizes(pool):
    sample = draw(pool, frame_size=2_000)
    prediction, score = pool["prediction"].to_numpy(), pool["score"].to_numpy()
    assert sample.table.equals(pool.take(sample.positions))
    assert sample.table.num_rows == 2_000
    assert np.isin(np.flatnonzero(score > 0.45), sample.positions).all()
    kept = prediction[sample.positions]
    np.testing.assert_allclose(np.bincount(kept, sample.frame.d), np.bincount(prediction))


def test_every_row_stands_for_itself_on_average(pool):
    small, repeats = pool.slice(0, 600), 300
    total = np.zeros((repeats, 600))
    for rng in range(repeats):
        sample = draw(small, frame_size=120, rng=rng)
        total[rng, sample.positions] = sample.frame.d
    sampled = total.std(axis=0) > 0
    z = (total.mean(axis=0) - 1)[sampled] / (total.std(axis=0)[sampled] / repeats**0.5)
    assert (total.mean(axis=0)[~sampled] == 1).all()
    assert np.abs(z).max() < 5.5
    assert 0.85 < z.std() < 1.15


def test_every_layout_gives_the_same_frame(pool, folder, tmp_path):
    import polars as pl

    for i in range(2):
        pacsv.write_csv(pool.slice(i * 10_000, 10_000), tmp_path / f"half-{i}.csv")
    pandas = pool.to_pandas().astype({"city": "category"}).set_index("id")
    polars = pl.from_arrow(pool).with_columns(pl.col("city").cast(pl.Categorical))
    expected = draw(pool, frame_size=500, rng=3)
    for source in (
        folder,
        f"file://{folder}",
        f"{folder}/*.parquet",
        f"{tmp_path}/**/part-*",
        tmp_path / "half-*.csv",
        pandas,
        polars,
    ):
        sample = draw(source, frame_size=500, rng=3)
        assert sample.table.equals(expected.table)
        assert np.array_equal(sample.frame.d, expected.frame.d)
        assert (sample.roles, sample.label_type) == (expected.roles, expected.label_type)
    assert not np.array_equal(draw(pool, frame_size=500, rng=4).positions, expected.positions)


def test_hive_partitions_become_columns(pool, tmp_path):
    pq.write_to_dataset(pool, tmp_path, partition_cols=["prediction", "city"])
    (tmp_path / "_SUCCESS").touch()
    assert draw(tmp_path).table.select(pool.column_names).sort_by("id").equals(pool)


@pytest.mark.parametrize("has_id", [True, False])
def test_seed_rows_stand_for_themselves(pool, has_id):
    ids = ["103", 106.0, 400, 400, "nowhere", 10**9] if has_id else [1, "2", 100, -1, 10**9]
    sample = draw(pool if has_id else pool.drop_columns("id"), frame_size=300, seed_ids=ids)
    assert sample.positions[sample.frame.stratum == CERTAIN].tolist() == [1, 2, 100]
    assert sample.frame.sizes.sum() == 19_997
    assert sample.frame.d.sum() == pytest.approx(20_000)


def test_every_stratum_gets_two_rows_even_in_a_tiny_frame():
    prediction = np.repeat(np.arange(50), [1, *[40] * 49])
    sample = draw(pa.table({"prediction": prediction}), frame_size=10)
    assert np.bincount(prediction[sample.positions]).tolist() == [1, *[2] * 49]
    assert allocate(np.array([0, 3, 10**9, 10**12]), 1_000).tolist() == [0, 3, 248, 749]


def test_heavy_rows_are_never_missed(pool):
    weight = np.ones(pool.num_rows)
    weight[[5, 9_000]] = 1e5
    sample = draw(pool.append_column("w", [weight]), weight="w", frame_size=200)
    assert sample.frame.d @ sample.table["w"].to_numpy() == pytest.approx(weight.sum())


def test_a_regression_is_stratified_by_amount():
    amounts = np.random.default_rng(0).lognormal(0, 2, 20_000)
    sample = draw(pa.table({"prediction": amounts}), label_type=Numbers(), frame_size=1_000)
    assert sample.classes == ()
    assert np.isin(np.argsort(amounts)[-10:], sample.positions).all()


def test_wide_rows_make_a_smaller_frame(monkeypatch):
    monkeypatch.setattr(request, "FRAME_BYTES", 1 << 20)
    sample = draw(pa.table({"prediction": [0] * 1_000, "image": [bytes(5_000)] * 1_000}))
    assert 200 <= sample.table.num_rows <= 210


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"id": [1, 2, 1]}, {}, r'row 3: id "1" is also that of .*row 1'),
        ({"id": ["a", " ", "c"]}, {}, "row 2: the id .* is missing"),
        ({"prediction": [1.0, 0.0, np.nan]}, {}, "row 3: the prediction .* is missing"),
        ({"prediction": [1.0, np.inf, 2]}, {"label_type": Numbers()}, "row 2: .* infinite"),
        ({"other": ["a", None, "b"]}, {"predictions": ["prediction", "other"]}, "row 2.*other"),
        ({"w": [1, -1, 1]}, {"weight": "w"}, "row 2: the weight"),
        ({"w": [1, 1, None]}, {"weight": "w"}, "row 3: the weight"),
        ({"w": [0, 0, 0]}, {"weight": "w"}, "every weight"),
        ({"score": [0.1, None, 1]}, {"threshold": 0.5}, "row 2: the score"),
        ({}, {"classes": [0, 2]}, 'row 1: prediction "1" is not one of the classes'),
        ({}, {"keep": ["nope"]}, 'no column "nope"'),
    ],
)
def test_bad_rows_are_named(tmp_path, change, options, message):
    pq.write_table(pa.table({"prediction": [1, 0, 1]} | change), tmp_path / "bad.parquet")
    with pytest.raises(FewlabelsError, match=rf"bad\.parquet.*{message}"):
        draw(tmp_path / "bad.parquet", **options)


def test_a_bad_file_among_many_is_named(pool, folder):
    path = folder / "part-7.parquet"
    whole = path.read_bytes()
    pq.write_table(pool.drop_columns("x"), path)
    with pytest.raises(FewlabelsError, match=r"part-7\.parquet: its columns disagree.*lacks x"):
        draw(folder)
    pq.write_table(pool.set_column(3, "x", pool["city"]), path)
    with pytest.raises(FewlabelsError, match=r"part-7\.parquet: its columns disagree.*x"):
        draw(folder)
    for damaged in (whole[:-100], whole[:100] + bytes(9_000) + whole[9_100:]):
        path.write_bytes(damaged)
        with pytest.raises(FewlabelsError, match=r"part-7\.parquet: cannot be read"):
            draw(folder)
    with pytest.raises(FewlabelsError, match="no such file"):
        draw(folder / "absent")


def look_up(sample, ids, source=None):
    origin = stored(sample.origin)
    return find_rows(
        source or origin.source,
        origin,
        sample.roles,
        sample.label_type,
        ids,
        like=sample.table.schema,
    )


@pytest.mark.parametrize("options", [{}, {"threshold": 0.01}])
@pytest.mark.parametrize("has_id", [True, False])
def test_rows_found_later_are_like_the_frames(pool, tmp_path, options, has_id):
    pacsv.write_csv(pool if has_id else pool.drop_columns("id"), tmp_path / "pool.csv")
    sample = draw(tmp_path / "pool.csv", frame_size=400, **options)
    found = look_up(sample, [*sample.table["id"].to_pylist(), "nowhere"])
    assert found.table.equals(sample.table)
    assert np.array_equal(found.positions, sample.positions)
    assert np.array_equal(found.stratum, sample.frame.stratum)
    assert look_up(sample, ["nowhere"]).table.num_rows == 0


def test_a_moved_or_changed_pool(pool, folder, tmp_path):
    in_memory = draw(pool, frame_size=100)
    fl.create_study(tmp_path / "s.study", pool, frame_size=100).close()
    with pytest.raises(FewlabelsError, match=r"in the memory.*--pool"):
        fl.load_study(tmp_path / "s.study").add_labels(pool["id"][:200], [0] * 200)
    pq.write_table(pool, tmp_path / "saved.parquet")
    assert look_up(in_memory, [103], tmp_path / "saved.parquet").positions.tolist() == [1]
    sample = draw(folder, frame_size=100)
    moved = folder.rename(tmp_path / "moved")
    with pytest.raises(FewlabelsError, match="no such file"):
        look_up(sample, [103])
    assert look_up(sample, [103], moved).positions.tolist() == [1]
    part = pq.read_table(moved / "part-3.parquet")
    rescored = part.set_column(2, "score", pc.multiply(part["score"], 0.5))
    for changed in (part.slice(1), rescored, part.sort_by([("id", "descending")])):
        pq.write_table(changed, moved / "part-3.parquet", row_group_size=700)
        with pytest.raises(FewlabelsError, match=r"part-3\.parquet: this is not the pool"):
            look_up(sample, [103], moved)


def test_outside_rows_take_the_frames_types(pool):
    sample = draw(pool.slice(0, 50))

    def conformed(**columns):
        return conform(pa.table(columns), sample.roles, Classes((0, 1)), sample.table.schema, None)

    rows = conformed(ID=["5", "007"], Prediction=["1.0", "0"], score=["0,5", ""], x=["2", "big"])
    assert rows.schema == sample.table.schema
    assert [list(row.values()) for row in rows.to_pylist()] == [
        [5, 1, 0.5, 2.0, None],
        [None, 0, None, None, None],
    ]
    with pytest.raises(CellError, match='prediction "2" is not a class') as caught:
        conformed(id=["a", "b"], prediction=["1", "2"])
    assert caught.value.index == 1
    with pytest.raises(CellError, match='needs its own "prediction"'):
        conformed(x=[1.0])


def stored(origin):
    return origin_from_json(json.loads(json.dumps(origin_to_json(origin))))
