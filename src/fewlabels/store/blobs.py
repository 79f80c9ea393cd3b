"""Arrays and columns as bytes: Arrow's stream format, which holds data and never code."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fewlabels.errors import FewlabelsError

Arrays = dict[str, NDArray[Any]]
PACKED = dict, pa.Table


def packed(cell: Arrays | pa.Table, compress: bool) -> bytes:
    table = _as_table(cell) if isinstance(cell, dict) else cell
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd" if compress else None, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def unpack_table(blob: bytes) -> pa.Table:
    try:
        table = pa.ipc.open_stream(
            blob, options=pa.ipc.IpcReadOptions(use_threads=False)
        ).read_all()
        table.validate(full=True)
    except (pa.ArrowException, OSError) as error:
        raise FewlabelsError("The study file is damaged. Restore it from a copy.") from error
    return table


def _as_table(arrays: Arrays) -> pa.Table:
    """One row, with a list column for each array, and the shapes in the metadata."""
    columns = {
        name: pa.LargeListArray.from_arrays([0, np.size(array)], pa.array(np.ravel(array)))
        for name, array in arrays.items()
    }
    shapes = json.dumps({name: np.shape(array) for name, array in arrays.items()})
    return pa.table(columns, metadata={"shapes": shapes})


def unpack_arrays(blob: bytes) -> Arrays:
    table = unpack_table(blob)
    return {
        name: table[name].chunk(0).values.to_numpy(zero_copy_only=False).reshape(shape)
        for name, shape in json.loads(table.schema.metadata[b"shapes"]).items()
    }
