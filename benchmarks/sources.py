"""What `init` costs on the same made-up rows in each kind of source.

python -m benchmarks.sources [--rows N] [--postgresql URI]

A PostgreSQL database gets a table "fewlabels_benchmark", which is dropped afterwards.
"""

from __future__ import annotations

import argparse
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.scan import measure

TABLE = "fewlabels_benchmark"
BATCH_ROWS = 100_000


def batches(n_rows: int) -> Iterator[pa.RecordBatch]:
    """About 190 bytes a row. The ids are in no order, so a database has to sort them."""
    rng = np.random.default_rng(0)
    for ids in np.array_split(rng.permutation(n_rows), max(n_rows // BATCH_ROWS, 1)):
        score = rng.random(len(ids))
        columns = {"id": ids, "prediction": (score > 0.5).astype(np.int64), "score": score}
        columns |= {f"x{i}": rng.normal(size=len(ids)) for i in range(8)}
        text = np.frombuffer(rng.bytes(50 * len(ids)).hex().encode(), "S100")
        yield pa.record_batch(columns | {"text": pa.array(text).cast(pa.string())})


def write(folder: str, n_rows: str, postgresql: str) -> None:
    import deltalake
    import duckdb
    from adbc_driver_postgresql import dbapi

    def rows() -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(next(batches(1)).schema, batches(int(n_rows)))

    with pq.ParquetWriter(f"{folder}/Parquet", rows().schema) as writer:
        for batch in rows():
            writer.write(batch)
    deltalake.write_deltalake(f"{folder}/Delta Lake", rows())
    with duckdb.connect(f"{folder}/DuckDB") as connection:
        connection.from_arrow(rows()).create(TABLE)
    with closing(sqlite3.connect(f"{folder}/SQLite")) as connection, connection:
        names = rows().schema.names
        connection.execute(f"CREATE TABLE {TABLE} ({', '.join(names)})")
        for batch in rows():
            insert = f"INSERT INTO {TABLE} VALUES ({', '.join('?' * len(names))})"
            connection.executemany(insert, zip(*batch.to_pydict().values(), strict=True))
    if postgresql:
        with dbapi.connect(postgresql, autocommit=True) as server, server.cursor() as cursor:
            cursor.adbc_ingest(TABLE, rows())


def drop(postgresql: str) -> None:
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(postgresql, autocommit=True) as server, server.cursor() as cursor:
        cursor.execute(f"DROP TABLE {TABLE}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", default="10000000")
    parser.add_argument("--postgresql", default="")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak memory starts from its parent's.
        measure("write", folder, arguments.rows, arguments.postgresql, module=__spec__.name)
        sources = {path.name: [path] for path in sorted(Path(folder).iterdir())}
        if arguments.postgresql:
            sources["PostgreSQL"] = [arguments.postgresql, "--query", TABLE]
        print("| Source | CPU, s | Peak MiB |\n|---|---|---|")
        for name, source in sources.items():
            figures = measure("init", Path(folder, f"{name}.study"), *source)[0]
            print(f"| {name} | {figures['init, CPU s']:.1f} | {figures['init, peak MiB']:.0f} |")
    if arguments.postgresql:
        drop(arguments.postgresql)


if __name__ == "__main__":
    main()
