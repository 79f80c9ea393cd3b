"""Indexes for tests: a folder of several small files, and a user's own."""

from unittest import mock

import numpy as np
import pyarrow as pa

import fewlabels as fl
from fewlabels.pool.index import shuffle


def small_files(n_bytes):
    """Makes a small pool take the path of a large one: several spills and several files."""
    return mock.patch.object(shuffle, "FILE_BYTES", n_bytes)


def build(pool, folder, file_bytes=30_000, **options):
    with small_files(file_bytes):
        return fl.index(pool, folder, **options)


def stored_rows(folder):
    """Every row in the index's order, read with Arrow alone."""
    files = sorted(folder.glob("rows-*.arrows"))
    return pa.concat_tables(pa.ipc.open_stream(file.read_bytes()).read_all() for file in files)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


class GroupIndex:
    """A partition for each value of a column."""

    def __init__(self, table, column="group"):
        values = table[column].to_numpy()
        self.table = table
        self.members = [np.flatnonzero(values == value) for value in np.unique(values)]
        self.rows_read = 0

    def partition_sizes(self):
        return [len(rows) for rows in self.members]

    def sample(self, partition, n, rng):
        self.rows_read += n
        return self.table.take(rng.choice(self.members[partition], n, replace=False))
