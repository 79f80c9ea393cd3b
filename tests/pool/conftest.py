from urllib.parse import urlencode

import numpy as np
import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq
import pytest


@pytest.fixture(scope="session")
def pool():
    """20,000 rows, of which about 0.5% are predicted positive."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    score = (1 / (1 + np.exp(5.2 - 2 * x))).round(6)
    return pa.table(
        {
            "id": np.arange(20_000) * 3 + 100,
            "prediction": (score >= 0.5).astype(np.int64),
            "score": score,
            "x": x.round(4),
            "city": rng.choice(["Köln", "Lyon", "NA"], 20_000),
        }
    )


@pytest.fixture
def folder(pool, tmp_path):
    """The pool as 12 Parquet files."""
    (tmp_path / "pool").mkdir()
    for i, rows in enumerate(np.array_split(np.arange(pool.num_rows), 12)):
        pq.write_table(pool.take(rows), tmp_path / "pool" / f"part-{i}.parquet", row_group_size=700)
    return tmp_path / "pool"


@pytest.fixture
def write(tmp_path):
    def write(content, name="pool.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def dask_client():
    """A client of two worker processes on this machine."""
    import dask
    from distributed import Client, LocalCluster

    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    where["env"] = {"AWS_EC2_METADATA_DISABLED": "true"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "10s"}),  # to a worker that died
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **where) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def s3(monkeypatch):
    """Gives the URI of a key in the bucket "pools", on an S3 server on this machine."""
    from moto.server import ThreadedMotoServer

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"127.0.0.1:{server.get_host_and_port()[1]}"
    options = urlencode({"endpoint_override": endpoint, "scheme": "http", "region": "us-east-1"})

    def uri(key):
        return f"s3://dummy:hush@pools/{key}?{options}"

    pafs.FileSystem.from_uri(uri("") + "&allow_bucket_creation=true")[0].create_dir("pools")
    yield uri
    server.stop()
