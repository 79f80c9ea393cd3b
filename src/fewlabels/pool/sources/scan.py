"""Runs one function over the parts of a pool, on threads or on a Dask cluster."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.parts import Part, Pool, batch_rows_for
from fewlabels.records import Ints
from fewlabels.values.columns import placing
from fewlabels.values.progress import progress_bar

T = TypeVar("T")
# Gets a part, and its batches, each with the index in the part of its first row.
Batches = Iterator[tuple[int, pa.RecordBatch]]
PartFunction = Callable[[Part, Batches], T]
BatchFunction = Callable[[pa.RecordBatch, Part, int], T]

_CACHED_ROWS = 1 << 15  # so many hashes stay in the processor's cache
_MAX_THREADS = 32  # each holds a batch and its buffers


def row_hashes(positions: Ints, seed: int) -> NDArray[np.uint64]:
    """A uniform 64-bit number for each position, and no two alike (SplitMix64)."""
    hashes = positions.astype(np.uint64)
    offset = np.random.SeedSequence(seed % 2**64).generate_state(1, np.uint64)[0]
    for start in range(0, len(hashes), _CACHED_ROWS):
        x = hashes[start : start + _CACHED_ROWS]
        x *= np.uint64(0x9E3779B97F4A7C15)
        x += offset
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            x ^= x >> np.uint64(shift)
            x *= np.uint64(factor)
        x ^= x >> np.uint64(31)
    return hashes


@dataclass(frozen=True)
class Scanner:
    """Where scans run. `open_scanner` makes one."""

    client: Any = None
    progress: bool = False

    def map(
        self, function: PartFunction[T], pool: Pool, schema: pa.Schema, title: str
    ) -> Generator[T]:
        """Each part's result, in the parts' order. Only a few are held at a time.

        On a cluster the function is pickled, and may run twice on a part.
        """
        batch_rows = batch_rows_for(pool.row_bytes(schema))
        with progress_bar(title, pool.n_rows, "rows", self.progress) as advance:
            run = self._on_threads if self.client is None else self._on_cluster
            yield from run(_Task(function, schema, batch_rows), pool, advance)

    def fold(
        self,
        function: BatchFunction[T],
        merge: Callable[[T, T], T],
        nothing: Callable[[], T],
        pool: Pool,
        schema: pa.Schema,
        title: str,
        chunk_rows: int = 0,
    ) -> T:
        """Every batch's result, merged in the rows' order.

        A function that is dear to set up can get tables of `chunk_rows` rows instead.
        """

        def fold_part(part: Part, batches: Batches) -> T:
            total = nothing()
            for first, batch in _chunks(batches, chunk_rows) if chunk_rows else batches:
                with placing(partial(part.place, first=first)):
                    total = merge(total, function(batch, part, first))
            return total

        with closing(self.map(fold_part, pool, schema, title)) as results:
            return reduce(merge, results, nothing())

    def _on_threads(self, task: _Task, pool: Pool, advance: Callable[[int], None]) -> Iterator[Any]:
        stopped = threading.Event()

        def after_batch(n_rows: int) -> None:
            if stopped.is_set():
                raise CancelledError
            advance(n_rows)

        n_threads = min(pa.cpu_count(), os.cpu_count() or 1, _MAX_THREADS)
        threads = ThreadPoolExecutor(n_threads)
        try:
            futures = (threads.submit(task.run, part, after_batch) for part in pool.parts)
            for future in _ahead(futures, 2 * n_threads):
                yield future.result()[0]
        finally:  # after an error or Ctrl-C, the other threads stop at their next batch
            stopped.set()
            threads.shutdown(cancel_futures=True)

    def _on_cluster(self, task: _Task, pool: Pool, advance: Callable[[int], None]) -> Iterator[Any]:
        n_threads = sum(self.client.nthreads().values())
        parts = (replace(part, content=part.content.portable()) for part in pool.parts)
        futures = (self.client.submit(task.run, part, pure=False) for part in parts)
        for future in _ahead(futures, 2 * max(n_threads, 2)):
            result, n_rows = future.result()
            advance(n_rows)
            yield result


@contextmanager
def open_scanner(scheduler: Any = None, progress: bool = False) -> Iterator[Scanner]:
    """Threads, or the Dask cluster of a client or of a scheduler's address."""
    if not isinstance(scheduler, str):
        yield Scanner(scheduler, progress)
        return
    try:
        from distributed import Client

        client = Client(scheduler, set_as_default=False)
    except ImportError as error:
        raise FewlabelsError(
            "A scheduler needs Dask. Install it with: pip install 'fewlabels[dask]'"
        ) from error
    except (OSError, ValueError) as error:
        raise FewlabelsError(
            f"{scheduler}: no Dask scheduler answers there ({error}). "
            "Check the address, or leave it out to scan on this machine."
        ) from error
    with client:
        yield Scanner(client, progress)


@dataclass(frozen=True)
class _Task:
    function: PartFunction[Any]
    schema: pa.Schema
    batch_rows: int

    def run(self, part: Part, after_batch: Callable[[int], None] | None = None) -> tuple[Any, int]:
        n_rows = 0

        def batches() -> Batches:
            nonlocal n_rows
            for batch in part.batches(self.schema, self.batch_rows):
                yield n_rows, batch
                n_rows += batch.num_rows
                if after_batch:
                    after_batch(batch.num_rows)
            if part.n_rows not in (None, n_rows):
                raise part.changed()

        return self.function(part, batches()), n_rows


def _chunks(batches: Batches, n_rows: int) -> Batches:
    first, held = 0, []
    for start, batch in batches:
        held.append(batch)
        if (end := start + batch.num_rows) - first >= n_rows:
            yield first, pa.Table.from_batches(held)
            first, held = end, []
    if held:
        yield first, pa.Table.from_batches(held)


def _ahead(items: Iterable[T], n_ahead: int) -> Iterator[T]:
    waiting: deque[T] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > n_ahead:
            yield waiting.popleft()
    yield from waiting
