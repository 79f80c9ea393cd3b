"""A data file: what kind it is, going by its first bytes and its ending, and its bytes unpacked."""

from __future__ import annotations

import codecs
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice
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
UTF_8 = "utf_8_sig"  # with a byte-order mark or without
_BINARY = re.compile(r"[^\n]*[\0-\x08]|(?:[^\x01-\x08]*[\x01-\x08]){3}")
_ZSTANDARD = 93  # in a zip archive, where Python reads it only from 3.14 on
_INSPECT_START = "_journal/start.json"
_CHUNK_BYTES = 1 << 20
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

    @property
    def ending(self) -> str:
        """In lower case, and without those of packings."""
        name = PurePosixPath(self.name.lower())
        while name.suffix in _WRAPPERS:
            name = name.with_suffix("")
        return name.suffix

    def stream(self) -> IO[bytes]:
        """The file's bytes, unpacked."""
        stream: IO[bytes]
        if self.packing == "eval":
            return _inspect_samples(self)
        if isinstance(self.member, zipfile.ZipInfo):
            stream = _unzipped(
                zipfile.ZipFile(self.filesystem.open_input_file(self.path)), self.member
            )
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
        return pa.BufferReader(b"".join(self.chunks()))

    def chunks(self) -> Iterator[bytes]:
        """Of a file that is to be read whole."""
        n_bytes = 0
        with self.stream() as stream:
            while chunk := stream.read(1 << 22):
                refuse_large(self.name, n_bytes := n_bytes + len(chunk))
                yield chunk

    def text(self, encoding: str) -> IO[str]:
        return io.TextIOWrapper(self.stream(), encoding, newline="")

    def encoding(self, given: str | None, usual: str | None) -> str:
        """The user's, or else that of the first stretch that is not plain ASCII.

        `usual` takes the place of Windows-1252.
        """
        if given is not None:
            return _checked_encoding(given)
        from charset_normalizer import from_bytes

        with self.stream() as stream:
            chunks = islice(iter(lambda: stream.read(_CHUNK_BYTES), b""), 256)
            sample = next(
                (c for c in chunks if not c.isascii() or _BINARY.match(c[:_HEAD_BYTES].decode())),
                b"",
            )
        if len(sample) == _CHUNK_BYTES and b"\0" not in sample:  # not within a character
            sample = sample.rstrip(bytes(range(128, 256))).lstrip(bytes(range(128, 192))) or sample
        legacy = usual if usual and "utf" not in usual.lower() else "cp1252"
        # Data is no prose, so any reading that decodes is allowed, and UTF-8 is the strictest.
        matches = from_bytes(sample, cp_isolation=["utf_8", "utf_16", legacy], threshold=100)
        texts = (match for match in matches if not _BINARY.match(str(match)[:_HEAD_BYTES]))
        names = [name for match in texts for name in match.could_be_from_charset]
        if not names:
            raise FewlabelsError(
                f"{self.name}: this is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet, "
                "Arrow or a workbook. If it is text, name its encoding with encoding= "
                "(--encoding). Otherwise save its rows as Parquet, CSV or JSON Lines."
            )
        return UTF_8 if "utf_8" in names else "utf_16" if "utf_16" in names else legacy


def _checked_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, TypeError):
        raise FewlabelsError(
            f'encoding is "{name}", which is not known. Give one such as "utf-8", "cp1251" or '
            '"shift_jis".'
        ) from None
    return UTF_8 if codecs.lookup(name).name == "utf-8" else name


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
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")) and ENDINGS.get(file.ending) != "xlsx":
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
        if _INSPECT_START in archive.namelist():
            return [replace(file, format="jsonl", packing="eval")]
        return [
            _member(file, e, e.filename, e.file_size, _unzipped(archive, e).read(_HEAD_BYTES))
            for e in archive.infolist()
            if not e.is_dir()
        ]


def _unzipped(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    stream: IO[bytes]
    try:
        if entry.compress_type != _ZSTANDARD:
            return archive.open(entry)
        packed = copy(entry)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, entry.compress_size
        del packed.CRC  # which is that of the unpacked bytes
        stream = pa.CompressedInputStream(archive.open(packed), "zstd")
    except RuntimeError as error:  # a password, or a rare compression
        raise OSError(f"unpack it first: {error}") from error
    return stream


def _inspect_samples(file: DataFile) -> IO[bytes]:
    """Inspect's .eval is an archive with a file of JSON for each sample."""
    with zipfile.ZipFile(file.filesystem.open_input_file(file.path)) as archive:
        latest = {e.filename: e for e in archive.filelist if e.filename.startswith("samples/")}
        refuse_large(file.name, sum(entry.file_size for entry in latest.values()))
        return io.BytesIO(b"\n".join(_unzipped(archive, e).read() for e in latest.values()))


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
    # Batch jobs number their files, and give them no ending or that of their input.
    is_numbered = not file.ending[1:].isalpha() or file.name.lower().endswith(".out")
    if is_numbered and starts_like_json(head):
        return replace(file, format="jsonl")
    return replace(file, format=ENDINGS.get(file.ending, "other"))


def starts_like_json(head: bytes) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*\"|\[[-0-9]", head) is not None


def _by_start(kinds: dict[bytes, T], head: bytes) -> T | None:
    return next((kind for start, kind in kinds.items() if re.match(start, head, re.DOTALL)), None)
