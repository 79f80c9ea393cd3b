"""The files that a path, folder, glob or URI stands for."""

from __future__ import annotations

import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Literal
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.fs as pafs

from fewlabels.errors import FewlabelsError

Format = Literal["parquet", "csv", "jsonl", "xlsx"]

_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "xlsx"),
}
_MAGIC: dict[bytes, Format] = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx"}
_PACKED = (".gz", ".bz2", ".zst")
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class DataFile:
    filesystem: pafs.FileSystem
    path: str
    name: str  # for messages
    size: int
    format: Format
    partition: tuple[tuple[str, str | None], ...] = ()  # from Hive's key=value folders

    def stream(self) -> pa.NativeFile:
        """The file's bytes, unpacked."""
        return self.filesystem.open_input_stream(self.path, buffer_size=1 << 20)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns a failure to read into an error that names the file."""
    try:
        yield
    except UnicodeError as error:
        raise FewlabelsError(
            f"{name}: its text is not all in one encoding ({error}). Save it as UTF-8."
        ) from error
    except (OSError, EOFError, pa.ArrowException, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, MemoryError):
            raise
        raise FewlabelsError(
            f"{name}: cannot be read ({str(error).strip()[:300]}). "
            "Check that it is within reach and whole; if it was cut short, copy or write it again."
        ) from error


def locate(source: str | os.PathLike[str]) -> tuple[pafs.FileSystem, str]:
    """The file system of a path or URI, and the absolute path within it."""
    text = os.fspath(source)
    if "://" not in text:
        return pafs.LocalFileSystem(), Path(text).expanduser().absolute().as_posix()
    try:
        filesystem, path = pafs.FileSystem.from_uri(text)
    except (OSError, pa.ArrowException) as error:
        cause = str(error).replace(text, public_name(text))
        raise FewlabelsError(f"{public_name(text)}: {cause}. Check the URI.") from None
    return filesystem, path.rstrip("/")


def public_name(source: str | os.PathLike[str]) -> str:
    """A path or URI without the keys and options that a URI may carry."""
    text = os.fspath(source)
    return re.sub(r"://[^/:]*:[^@/]*@", "://", text.split("?")[0]) if "://" in text else text


def absolute_name(source: str | os.PathLike[str]) -> str:
    """What finds the source again from any folder. A URI keeps its options but not its keys."""
    text = os.fspath(source)
    if "://" not in text:
        return locate(text)[1]
    return "?".join([public_name(text), *text.split("?", 1)[1:]])


def list_files(source: str | os.PathLike[str]) -> list[DataFile]:
    """The data files of a source, in the order that numbers the pool's rows."""
    filesystem, path = locate(source)
    name = public_name(source)
    with reading(name):
        info = filesystem.get_file_info(path)
        if info.type == pafs.FileType.File:
            return [DataFile(filesystem, path, name, info.size, _format(filesystem, path) or "csv")]
        parts = path.split("/")
        fixed = len(parts)
        if info.type == pafs.FileType.NotFound:
            fixed = next((i for i, part in enumerate(parts) if _WILDCARD.search(part)), 0)
            if not fixed:
                raise FewlabelsError(f"{name}: there is no such file or folder. Check the path.")
        root, pattern = "/".join(parts[:fixed]), parts[fixed:]
        prefix = name.rstrip("/").rsplit("/", len(pattern))[: -len(pattern) or None]
        files = []
        for info, steps in _walk(filesystem, root, pattern or ["**"], ()):
            named = len(pattern) == len(steps) and "." in pattern[-1]  # as by *.txt
            if kind := _format(filesystem, info.path) or ("csv" if named else None):
                shown = "/".join([*prefix, *steps])
                files.append(DataFile(filesystem, info.path, shown, info.size, kind, _keys(steps)))
    if not files:
        raise FewlabelsError(
            f"{name}: found no Parquet, CSV, TSV, JSON Lines or xlsx file there. Check the path."
        )
    return sorted({file.path: file for file in files}.values(), key=_natural_order)


def _walk(
    filesystem: pafs.FileSystem, folder: str, pattern: list[str], steps: tuple[str, ...]
) -> Iterator[tuple[pafs.FileInfo, tuple[str, ...]]]:
    """The files that match, or lie in a folder that does. Hidden and marker files are passed."""
    deep = pattern[0] == "**"
    selector = pafs.FileSelector(folder or "/", recursive=deep, allow_not_found=True)
    for info in filesystem.get_file_info(selector):
        below = info.path[len(folder) :].strip("/").split("/")
        if any(step.startswith((".", "_", "~$")) and "=" not in step for step in below):
            continue
        if deep:
            rest = "/".join(pattern[1:])
            if info.is_file and (not rest or PurePosixPath(*below).match(rest)):
                yield info, (*steps, *below)
        elif fnmatchcase(info.base_name, pattern[0]):
            if not info.is_file:
                yield from _walk(filesystem, info.path, pattern[1:] or ["**"], (*steps, *below))
            elif len(pattern) == 1:
                yield info, (*steps, *below)


def _format(filesystem: pafs.FileSystem, path: str) -> Format | None:
    name = PurePosixPath(path.lower())
    suffix = name.with_suffix("").suffix if name.suffix in _PACKED else name.suffix
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    with filesystem.open_input_stream(path) as stream:
        return _MAGIC.get(stream.read(4))


def _keys(steps: tuple[str, ...]) -> tuple[tuple[str, str | None], ...]:
    pairs = [step.split("=", 1) for step in steps[:-1] if "=" in step]
    return tuple(
        (unquote(key), None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value))
        for key, value in pairs
    )


def _natural_order(file: DataFile) -> tuple[list[str | int], str]:
    """Puts part-2 before part-10."""
    pieces = re.split(r"([0-9]+)", file.path)
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], file.path
