"""Indexes that are built on a cluster, or kept in an object store."""

import os
import signal

import pyarrow.fs as pafs
import pyarrow.parquet as pq
import pytest

import fewlabels as fl
from fewlabels.pool.index.format import Folder
from tests.indexes import build, contents
from tests.pools import answer, binary_pool


def test_a_cluster_builds_the_same_files_as_threads(folder, tmp_path, dask_client):
    by = ["city", "score"]
    build(folder, tmp_path / "threads", 200_000, by=by)
    build(folder, tmp_path / "cluster", 200_000, by=by, scheduler=dask_client)
    assert contents(tmp_path / "cluster") == contents(tmp_path / "threads")
    assert len(list((tmp_path / "cluster").glob("*.arrows"))) > 3


def test_a_worker_that_dies_in_mid_write_changes_nothing(folder, tmp_path, dask_client):
    died = tmp_path / "died"

    def die_once_while_writing():
        from fewlabels.pool.index import shuffle

        write_rows = shuffle.write_rows

        def write_or_die(target, stem, *rest):
            if not died.exists():
                died.touch()
                target.write(stem + ".arrows", b"half")
                os.kill(os.getpid(), signal.SIGKILL)
            return write_rows(target, stem, *rest)

        shuffle.write_rows = write_or_die

    dask_client.wait_for_workers(2)
    dask_client.run(die_once_while_writing)
    build(folder, tmp_path / "cluster", 200_000, scheduler=dask_client)
    build(folder, tmp_path / "threads", 200_000)
    assert died.exists()
    assert contents(tmp_path / "cluster") == contents(tmp_path / "threads")


def test_an_index_is_built_read_and_found_damaged_on_s3(s3, tmp_path, dask_client, monkeypatch):
    dask_client.wait_for_workers(2)
    dask_client.run(lambda: os.environ.update(AWS_EC2_METADATA_DISABLED="true"))
    pool, truth = binary_pool(2000)
    filesystem, path = pafs.FileSystem.from_uri(s3("to-index.parquet"))
    pq.write_table(pool, path, filesystem=filesystem)
    build(s3("to-index.parquet"), s3("index"), 80_000, bits=2, scheduler=dask_client)
    build(pool, tmp_path / "local", 80_000, bits=2)
    remote = Folder.at(s3("index"))
    assert {name: remote.read(name) for name in remote.sizes()} == contents(tmp_path / "local")

    # A study keeps the address without its keys, which then come from the environment.
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hush")
    options = {"method": "slogistic", "method_options": {"refit_every": 20}, "frame_size": 200}
    fl.create_study(tmp_path / "a.study", s3("index"), rng=0, **options).close()
    study = fl.load_study(tmp_path / "a.study")
    local = fl.create_study(None, tmp_path / "local", rng=0, **options)
    assert answer(study, truth, 40, 20) == answer(local, truth, 40, 20)
    assert study._file.frame().sample == 2
    assert b"hush" not in (tmp_path / "a.study").read_bytes()

    remote.write("rows-000000000000.arrows", b"cut")
    with pytest.raises(fl.FewlabelsError, match=r"^s3://pools/index/rows-0+\.arrows: ") as caught:
        study.ask(20)
    assert "hush" not in str(caught.value)
