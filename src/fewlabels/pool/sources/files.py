"""A data file: what kind it is, going by its first bytes and its ending, and its bytes unpacked."""

from __future__ import annotations

import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO, Literal, TypeVar

import pyarrow as pa
import pyarrow.fs as pafs

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.addresses import without_secrets
from fewlabels.values import limits

Format = Literal["parquet", "arrow", "csv", "jsonl", "xlsx", "sqlite", "duckdb", "empty", "other"]
T = TypeVar("T")

ENDINGS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "xlsx"),
}
_STARTS: dict[bytes, Format] = {
    rb"PAR1\x15": "parquet",
    rb"ARROW1\0\0|\xff\xff\xff\xff": "arrow",
    rb"SQLite format 3\0": "sqlite",
    rb".{8}DUCK..\0\0": "duckdb",
}
_PACKINGS = {
    rb"\x1f\x8b\x08": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": "bz2",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"\x04\x22\x4d\x18": "lz4",
    rb"\xfd7zXZ\0": "xz",
}
_WRAPPERS = (".gz", ".gzip", ".bz2", ".zst", ".zstd", ".lz4", ".xz", ".out")  # .out is SageMaker's
# What cannot be read, by its first bytes or else by its ending.
_FOREIGN_STARTS = {
    rb"Obj\x01": "an Avro file",
    rb"ORC[\x00-\x1f]": "an ORC file",
    rb"FEA1\0": "a file of Feather's version 1",
    rb"PARE[\x00-\x1f]": "an encrypted Parquet file",
    rb"SEQ\x06": "a Hadoop sequence file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy file",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"(RDX[23]\n)?X\n\0": "a data file of R",
    rb"<stata_dta>": "a Stata file",
    rb"\$FL[23]@": "an SPSS file",
    rb"7z\xbc\xaf": "a 7-Zip archive",
    rb"Rar!\x1a": "a RAR archive",
    rb"%PDF-": "a PDF document",
    rb"PGDMP\x01": "a PostgreSQL dump",
    rb"\x89PNG|\xff\xd8\xff": "an image",
    rb"(?i:(\xef\xbb\xbf)?\s*<(\?xml|!doctype html|html))": "an XML or HTML document",
    rb"version https://git-lfs": "a Git LFS pointer, and not the file that it stands for",
}
_FOREIGN_ENDINGS = {
    r"\.(tfrecords?|tfrec)(-.*)?": "a TFRecord file",
    r"\.(pkl|pickle|joblib)": "a pickle",
    r"\.npz": "a NumPy file",
    r"\.(pt|pth|safetensors)": "a file of tensors",
    r"\.(sas7bdat|xpt)": "a SAS file",
    r"\.dta": "a Stata file",
    r"\.mat": "a MATLAB file",
    r"\.lance": "a Lance file",
    r"\.msgpack": "a MessagePack file",
    r"\.ya?ml": "a YAML file",
    r"\.html?": "an HTML document",
    r"\.sql": "a file of SQL",
    r"\.(mdb|accdb)": "an Access database",
    r"\.(docx?|odt)": "a word processor's document",
    r"\.numbers": "a spreadsheet of Apple's Numbers",
    r"\.(snappy|sz)": "packed with Snappy",
    r"\.br": "packed with Brotli",
    r"\.deflate": "packed with Deflate",
    r"\.lzo": "packed with LZO",
    r"\.lzma": "packed with LZMA",
}
_HEAD_BYTES = 512
_READ_ERRORS = (OSError, EOFError, pa.ArrowException, zlib.error, lzma.LZMAError)


@dataclass(frozen=True)
class DataFile:
    filesystem: pafs.FileSystem
    path: str
    name: str  # for messages
    size: int
    format: Format = "other"
    partition: tuple[tuple[str, str | None], ...] = ()  # from Hive's key=value folders
    member: zipfile.ZipInfo | tarfile.TarInfo | None = None  # where `path` is an archive
    packing: str | None = None
    foreign: str | None = None  # what it is, where it is known to be of another kind

    @property
    def ending(self) -> str:
        """In lower case, and without those of packings."""
        name = PurePosixPath(self.name.lower())
        while name.suffix in _WRAPPERS:
            name = name.with_suffix("")
        return name.suffix

    @property
    def is_native(self) -> bool:
        """Whether Arrow reads its bytes with no call into Python."""
        return self.member is None and self.packing != "xz"

    def stream(self) -> IO[bytes]:
        """The file's bytes, unpacked."""
        stream: IO[bytes]
        if isinstance(self.member, zipfile.ZipInfo):
            stream = zipfile.ZipFile(self.filesystem.open_input_file(self.path)).open(self.member)  # noqa: SIM115
        elif self.member is not None:
            stream = _tar(self).extractfile(self.member) or pa.BufferReader(b"")
        else:
            stream = self.filesystem.open_input_stream(self.path, None, 1 << 20)
        if self.packing == "xz":
            stream = lzma.LZMAFile(stream)  # noqa: SIM115
        elif self.packing is not None:
            stream = pa.CompressedInputStream(stream, self.packing)
        return stream

    def seekable(self) -> pa.NativeFile:
        if self.member is None and self.packing is None:
            return self.filesystem.open_input_file(self.path)
        return pa.BufferReader(self.read_whole())

    def read_whole(self) -> bytes:
        chunks, n_bytes = [], 0
        with self.stream() as stream:
            while chunk := stream.read(1 << 22):
                chunks.append(chunk)
                refuse_large(self.name, n_bytes := n_bytes + len(chunk))
        return b"".join(chunks)

    def refusal(self) -> FewlabelsError:
        return FewlabelsError(
            f"{self.name}: this is {self.foreign or 'of a kind that is not known'}, which "
            "fewlabels does not read. Save its rows as Parquet, CSV or JSON Lines."
        )


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns a failure to read into an error that names the file."""
    try:
        yield
    except UnicodeError as error:
        raise FewlabelsError(
            f"{name}: its text is not all in one encoding ({error}). Save it as UTF-8, or name "
            "its encoding with encoding= (--encoding)."
        ) from error
    except (*_READ_ERRORS, zipfile.BadZipFile, tarfile.TarError) as error:
        if isinstance(error, MemoryError):
            raise
        cause = without_secrets(str(error))
        raise FewlabelsError(
            f"{name}: cannot be read ({cause.strip()[:300]}). "
            "Check that it is within reach and whole; if it was cut short, copy or write it again."
        ) from (error if cause == str(error) else None)


def refuse_large(name: str, n_bytes: int) -> None:
    if n_bytes > limits.MAX_SMALL_FILE_BYTES:
        raise FewlabelsError(
            f"{name}: unpacked, it is past the limit of {limits.MAX_SMALL_FILE_BYTES >> 20} "
            "MiB for a file that is read whole. Leave out the columns that are not needed, or "
            "split it. A pool may be of any size as plain Parquet, or as CSV or JSON Lines."
        )


def identify(file: DataFile) -> list[DataFile]:
    """The file with its format and packing; or, if it is an archive, each file in it."""
    with reading(file.name):
        file, head = _unpacked(file, _head(file))
        is_named = _foreign_ending(file) or ENDINGS.get(file.ending) == "xlsx"
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not is_named:
            return _zip_members(file)
        if head[257:263] in (b"ustar\0", b"ustar "):
            with _tar(file) as archive:
                entries = [(e, archive.extractfile(e)) for e in archive if e.isfile()]
                heads = [(e, stream.read(_HEAD_BYTES)) for e, stream in entries if stream]
            return [_member(file, entry, entry.name, entry.size, head) for entry, head in heads]
        return [_with_format(file, head)]


def _tar(file: DataFile) -> tarfile.TarFile:
    return tarfile.open(fileobj=file.filesystem.open_input_file(file.path))


def _zip_members(file: DataFile) -> list[DataFile]:
    with zipfile.ZipFile(file.seekable()) as archive:
        if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
            return [replace(file, format="xlsx")]
        members = []
        for entry in (entry for entry in archive.infolist() if not entry.is_dir()):
            try:
                head = archive.open(entry).read(_HEAD_BYTES)
            except RuntimeError:  # which includes NotImplementedError
                kind = "a zip archive with a password or a rare compression"
                return [replace(file, foreign=kind)]
            members.append(_member(file, entry, entry.filename, entry.file_size, head))
    return members


def _member(
    archive: DataFile, entry: zipfile.ZipInfo | tarfile.TarInfo, name: str, size: int, head: bytes
) -> DataFile:
    name = f"{archive.name}/{PurePosixPath(name.lstrip('/'))}"
    return _with_format(
        *_unpacked(replace(archive, name=name, size=size, member=entry, packing=None), head)
    )


def _head(file: DataFile) -> bytes:
    with file.stream() as stream:
        return stream.read(_HEAD_BYTES)


def _unpacked(file: DataFile, head: bytes) -> tuple[DataFile, bytes]:
    if (packing := _by_start(_PACKINGS, head)) is None:
        return file, head
    file = replace(file, packing=packing)
    return file, _head(file)


def _with_format(file: DataFile, head: bytes) -> DataFile:
    if not head:
        return replace(file, format="empty")
    if found := _by_start(_STARTS, head):
        return replace(file, format=found)
    if foreign := _by_start(_FOREIGN_STARTS, head) or _foreign_ending(file):
        return replace(file, foreign=foreign)
    # Batch jobs number their files, and give them no ending or that of their input.
    is_numbered = not file.ending[1:].isalpha() or file.name.lower().endswith(".out")
    if is_numbered and starts_like_json(head):
        return replace(file, format="jsonl")
    return replace(file, format=ENDINGS.get(file.ending, "other"))


def starts_like_json(head: bytes) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*\"|\[[-0-9]", head) is not None


def _by_start(kinds: dict[bytes, T], head: bytes) -> T | None:
    return next((kind for start, kind in kinds.items() if re.match(start, head, re.DOTALL)), None)


def _foreign_ending(file: DataFile) -> str | None:
    kinds = (kind for end, kind in _FOREIGN_ENDINGS.items() if re.fullmatch(end, file.ending))
    return next(kinds, None)
