"""Streams, lazy frames, Delta Lake tables and Hugging Face datasets."""

import gc
import json
import tempfile

import deltalake
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import fewlabels as fl
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.sample import sample_pool
from fewlabels.pool.sources import streams
from fewlabels.pool.sources.tables import read_table

STREAMS = {
    "reader": lambda table: table.to_reader(3_000),
    "polars": lambda table: pl.from_arrow(table).lazy(),
    "duckdb": duckdb.from_arrow,
    "dataset": ds.dataset,
}


@pytest.mark.parametrize("kind", STREAMS)
def test_a_stream_gives_the_frame_of_its_table(pool, kind, monkeypatch):
    monkeypatch.setattr(streams, "PART_ROWS", 5_000)
    request = PoolRequest(frame_size=500, rng=1)
    assert sample_pool(STREAMS[kind](pool), request).table.equals(sample_pool(pool, request).table)


def test_a_streams_copy_lasts_as_long_as_its_study(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "PART_ROWS", 5_000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    study = fl.create_study(None, pool.to_reader(3_000), frame_size=100)
    assert study.add_labels(pool["id"][-9:], pool["prediction"][-9:]).new == 9
    assert any(tmp_path.iterdir())
    del study
    gc.collect()
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("features", [{}, {"delta.enableDeletionVectors": "true"}])
def test_a_delta_table_has_its_live_rows_only(tmp_path, features):
    def write(ids, prediction, **options):
        table = pa.table({"id": ids, "day": ["1 May"] * len(ids), "prediction": prediction})
        table = table.append_column("new", table["id"]) if "schema_mode" in options else table
        deltalake.write_deltalake(tmp_path / "t", table, partition_by=["day"], **options)

    write([1, 2], ["old"] * 2, configuration=features)
    write([1, 2, 3], ["a"] * 3, mode="overwrite")
    write([4], ["b"], mode="append", schema_mode="merge")
    deltalake.DeltaTable(tmp_path / "t").delete("id = 2")
    table = read_table(tmp_path / "t", []).table.sort_by("id")
    assert table.to_pydict() == {
        "id": [1, 3, 4],
        "prediction": ["a", "a", "b"],
        "day": ["1 May"] * 3,
        "new": [None, None, 4],
    }
    for part in ("t/day=1%20May", "t/*/*.parquet", "."):
        with pytest.raises(fl.FewlabelsError, match=r"Delta Lake.*own folder"):
            read_table(tmp_path / part, [])


def test_a_delta_table_in_an_object_store(s3, tmp_path):
    for prediction in ("old", "new"):
        deltalake.write_deltalake(tmp_path, pa.table({"p": [prediction]}), mode="overwrite")
    store, _ = pa.fs.FileSystem.from_uri(s3("t"))
    pa.fs.copy_files(str(tmp_path), "pools/t", destination_filesystem=store, use_threads=False)
    assert read_table(s3("t"), []).table["p"].to_pylist() == ["new"]


def save_dataset(folder, columns, named):
    """As `datasets` 5 does in `save_to_disk`."""
    features = {named: {"names": ["ham", "spam"], "_type": "ClassLabel"}}
    table = pa.table(
        columns, metadata={"huggingface": json.dumps({"info": {"features": features}})}
    )
    folder.mkdir(parents=True)
    for name in ("data-00000-of-00001.arrow", "cache-5f1e.arrow"):
        with pa.ipc.new_stream(folder / name, table.schema) as writer:
            writer.write_table(table)
    state = {"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}
    (folder / "state.json").write_text(json.dumps(state))
    (folder / "dataset_info.json").write_text(json.dumps({"features": features}))
    return folder


def test_a_saved_dataset_has_the_names_of_its_classes(tmp_path):
    save_dataset(tmp_path / "d" / "test", {"prediction": [1, 0, -1]}, "prediction")
    (tmp_path / "d" / "dataset_dict.json").write_text('{"splits": ["test"]}')
    for source in ("d", "d/test"):
        assert read_table(tmp_path / source, []).table[0].to_pylist() == ["spam", "ham", None]
    (tmp_path / "d" / "dataset_dict.json").write_text('{"splits": ["train", "test"]}')
    with pytest.raises(fl.FewlabelsError, match="splits train, test"):
        read_table(tmp_path / "d", [])
