"""Scans on threads, on a real Dask cluster and on a real S3 server, all on this machine."""

import os
import signal
import threading

import numpy as np
import pyarrow.fs as pafs
import pytest

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.sample import sample_pool
from fewlabels.pool.sampling.lookup import find_rows
from fewlabels.pool.sources.opening import open_pool
from fewlabels.pool.sources.parts import Part
from fewlabels.pool.sources.scan import Scanner


def draw(source, **options):
    return sample_pool(source, PoolRequest(frame_size=500, rng=1, seed_ids=[103], **options))


def assert_same_frame(sample, expected):
    assert sample.table.equals(expected.table)
    assert np.array_equal(sample.positions, expected.positions)
    assert np.array_equal(sample.frame.d, expected.frame.d)


def test_the_progress_bar_is_on_standard_error(folder, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    draw(folder, progress=True)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "20,000 rows" in printed.err


def test_an_interrupt_stops_the_threads(folder):
    pool, started, n_threads = open_pool(folder), [], threading.active_count()

    def interrupt(part, batches):
        started.append(part)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(Scanner().map(interrupt, pool, pool.schema, ""))
    assert started
    assert threading.active_count() <= n_threads


def test_a_cluster_gives_the_same_frame(dask_client, pool, folder):
    assert_same_frame(draw(folder, scheduler=dask_client.scheduler.address), draw(folder))
    assert_same_frame(draw(pool, scheduler=dask_client), draw(folder))
    with pytest.raises(FewlabelsError, match=r"part-0\.parquet, row \d+: the weight"):
        draw(folder, scheduler=dask_client, weight="x")


def test_a_worker_may_die_in_mid_scan(dask_client, folder, tmp_path):
    died = tmp_path / "died"

    def die_once_while_sampling():
        read = Part.batches

        def batches(part, schema, batch_rows):
            for batch in read(part, schema, batch_rows):
                yield batch
                if "x" in schema.names and "part-5" in part.name and not died.exists():
                    died.touch()
                    os.kill(os.getpid(), signal.SIGKILL)

        Part.batches = batches

    dask_client.run(die_once_while_sampling)
    assert_same_frame(draw(folder, scheduler=dask_client), draw(folder))
    assert died.exists()


def test_a_pool_in_an_object_store(s3, folder, monkeypatch):
    store, _ = pafs.FileSystem.from_uri(s3("day"))
    pafs.copy_files(str(folder), "pools/day", destination_filesystem=store, use_threads=False)
    sample = draw(s3("day/*.parquet"))
    assert_same_frame(sample, draw(folder))
    assert "hush" not in str(sample.origin)

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hush")
    like = sample.table.schema
    found = find_rows(
        sample.origin.source, sample.origin, sample.roles, sample.label_type, [106], like=like
    )
    assert found.positions.tolist() == [2]

    with store.open_output_stream("pools/day/part-4.parquet") as out:
        out.write(b"PAR1 cut short")
    with pytest.raises(FewlabelsError, match=r"^s3://pools/day/part-4\.parquet: cannot be read"):
        draw(s3("day"))
