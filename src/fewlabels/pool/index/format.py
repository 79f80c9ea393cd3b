"""The files of an index folder. docs/format.md describes them.

The rows are in one order, by partition and at random within each, which is cut into files and
each file into blocks. A sample of a partition is then one short range of bytes.
"""

from __future__ import annotations

import hashlib
import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.fs as pafs

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.addresses import absolute_name, locate, public_name
from fewlabels.pool.sources.files import reading

FORMAT_VERSION = 1
# Readers of pools pass over these names, so an index may lie beside its pool.
MANIFEST = "_fewlabels-index.json"
SCHEMA = "_fewlabels-index.schema"
PARTITIONS = "_fewlabels-partitions.json"
ROWS, BLOCKS, IDS = ".arrows", ".blocks", ".ids"
POSITION = "__position__"

_BLOCK = np.dtype([("start", "<u8"), ("bytes", "<u4"), ("check", "<u4")])
_END_OF_STREAM = b"\xff\xff\xff\xff\x00\x00\x00\x00"
_FEWEST_BLOCK_BYTES = 8 << 10
_BLOCK_BYTES_PER_COLUMN = 384  # a block's header takes 48 bytes for each column


@dataclass(frozen=True)
class Folder:
    filesystem: pafs.FileSystem
    path: str
    name: str  # for messages
    address: str  # finds it again, and holds no keys

    @classmethod
    def at(cls, source: str | os.PathLike[str]) -> Folder:
        return cls(*locate(source), public_name(source).rstrip("/"), absolute_name(source))

    def file(self, name: str) -> str:
        return f"{self.path}/{name}"

    def sizes(self) -> dict[str, int]:
        with reading(self.name):
            found = self.filesystem.get_file_info(pafs.FileSelector(self.path, True))
        return {info.base_name: info.size for info in found}

    @contextmanager
    def open(self, name: str) -> Iterator[pa.NativeFile]:
        with reading(f"{self.name}/{name}"), self.filesystem.open_input_file(self.file(name)) as f:
            yield f

    def read(self, name: str, check: int | None = None) -> bytes:
        with self.open(name) as file:
            data: bytes = file.read()
        if check not in (None, zlib.crc32(data)):
            raise self.damaged(name, "its checksum is wrong")
        return data

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise FewlabelsError(
                f"{self.name}: cannot be written ({str(error).strip()[:300]}). Choose a folder "
                "that you may write to, with room for twice the pool's uncompressed size."
            ) from error

    @contextmanager
    def create(self, name: str) -> Iterator[pa.NativeFile]:
        open_stream = self.filesystem.open_output_stream
        with self.writing(), open_stream(self.file(name), None, 1 << 20) as stream:
            yield stream

    def write(self, name: str, data: bytes | pa.Buffer) -> int:
        """Gives the checksum."""
        with self.create(name) as stream:
            stream.write(data)
        return zlib.crc32(data)

    def damaged(self, name: str, cause: str) -> FewlabelsError:
        return FewlabelsError(
            f"{self.name}/{name}: this file of the index is damaged or has changed: {cause}. "
            "Restore it, or build the index again from the same pool with the same options."
        )


@dataclass(frozen=True)
class RowFile:
    """A stretch of the index's rows: three files with one stem."""

    stem: str
    rows: int
    block_rows: int
    bytes: int
    checksum: int  # of the blocks' checksums
    id_bytes: int
    id_checksum: int

    def sizes(self) -> dict[str, int]:
        n_blocks = -(-self.rows // self.block_rows)
        sizes = {ROWS: self.bytes, BLOCKS: n_blocks * _BLOCK.itemsize, IDS: self.id_bytes}
        return {self.stem + suffix: size for suffix, size in sizes.items()}


@dataclass(frozen=True)
class Manifest:
    sizes: list[int]
    files: list[RowFile]
    id: str | None  # None where rows go by their position in the pool
    untyped: list[str]  # columns that came from a text file, and are still text
    decimal: str | None
    schema_checksum: int

    def to_bytes(self) -> bytes:
        fields = {"format": FORMAT_VERSION, "digest": self.digest(), **asdict(self)}
        return json.dumps(fields).encode()

    def digest(self) -> str:
        """It covers every row, by way of the files' checksums."""
        return _digest(asdict(self))


def _digest(fields: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


def parse_manifest(data: bytes, folder: Folder) -> Manifest:
    try:
        fields = json.loads(data)
        if (version := fields.pop("format")) > FORMAT_VERSION:
            raise FewlabelsError(
                f"{folder.name}/{MANIFEST} has format {version}, from a newer version of "
                f"fewlabels. This one reads up to format {FORMAT_VERSION}. Upgrade fewlabels."
            )
        if fields.pop("digest") != _digest(fields):
            raise folder.damaged(MANIFEST, "its checksum is wrong")
        manifest = Manifest(**fields | {"files": [RowFile(**file) for file in fields["files"]]})
        n_rows = sum(file.rows for file in manifest.files)
        consistent = sum(manifest.sizes) == n_rows > 0 <= min(manifest.sizes)
        expected = {name: size for file in manifest.files for name, size in file.sizes().items()}
    except (ValueError, TypeError, LookupError, AttributeError, ZeroDivisionError) as error:
        raise folder.damaged(MANIFEST, f"it cannot be parsed ({error})") from error
    if not consistent:
        raise folder.damaged(MANIFEST, "its partitions and its files differ in their rows")
    found = folder.sizes()
    for name, size in expected.items():
        if name not in found:
            raise folder.damaged(name, "it is missing")
        if found[name] != size:
            raise folder.damaged(name, f"it had {size:,} bytes and has {found[name]:,}")
    return manifest


def write_rows(folder: Folder, stem: str, rows: pa.RecordBatch, id_: str) -> RowFile:
    block_bytes = max(_FEWEST_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * rows.num_columns)
    block_rows = max(1, block_bytes * rows.num_rows // rows.nbytes)
    entries = []
    with folder.create(stem + ROWS) as stream:
        end = stream.write(rows.schema.serialize())
        for first in range(0, rows.num_rows, block_rows):
            message = rows.slice(first, block_rows).serialize()
            entries.append((end, message.size, zlib.crc32(message)))
            end += stream.write(message)
        end += stream.write(_END_OF_STREAM)
    blocks = np.array(entries, _BLOCK)
    checksum = zlib.crc32(blocks["check"].tobytes())
    blocks["check"] ^= checksum  # so that another index's pair of files does not pass for these
    folder.write(stem + BLOCKS, blocks.tobytes())

    ids, sink = rows.select([id_]), pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, ids.schema, options=options) as writer:
        writer.write_batch(ids)
    packed = sink.getvalue()
    id_checksum = folder.write(stem + IDS, packed)
    return RowFile(stem, rows.num_rows, block_rows, end, checksum, packed.size, id_checksum)


def read_rows(
    folder: Folder, file: RowFile, schema: pa.Schema, runs: Sequence[tuple[int, int]]
) -> list[pa.Table]:
    """Runs of a file's rows, each from its first to before its last. Two reads a run."""
    tables = []
    with folder.open(file.stem + BLOCKS) as entries, folder.open(file.stem + ROWS) as rows:
        for start, stop in runs:
            first, last = start // file.block_rows, (stop - 1) // file.block_rows
            listed = entries.read_at((last + 1 - first) * _BLOCK.itemsize, first * _BLOCK.itemsize)
            blocks = np.frombuffer(listed, _BLOCK)
            begin, n_bytes = int(blocks["start"][0]), int(blocks["bytes"].sum())
            if begin + n_bytes > file.bytes:
                raise folder.damaged(file.stem + BLOCKS, "it points past the end of the rows")
            data, batches = pa.BufferReader(rows.read_at(n_bytes, begin)), []
            for _, size, check in blocks.tolist():
                message = data.read_buffer(size)
                if zlib.crc32(message) ^ file.checksum != check:
                    cause = f"a block does not have the checksum that {file.stem}{BLOCKS} gives"
                    raise folder.damaged(file.stem + ROWS, cause)
                batches.append(pa.ipc.read_record_batch(message, schema))
            table = pa.Table.from_batches(batches)
            table.validate(full=True)
            tables.append(table.slice(start - first * file.block_rows, stop - start))
    return [table.combine_chunks() for table in tables]


def read_ids(folder: Folder, file: RowFile) -> pa.ChunkedArray:
    data = folder.read(file.stem + IDS, file.id_checksum)
    options = pa.ipc.IpcReadOptions(use_threads=False)
    with reading(f"{folder.name}/{file.stem}{IDS}"):
        table = pa.ipc.open_stream(data, options=options).read_all()
        table.validate(full=True)
    return table.column(0)
