"""Files written from a study: each appears whole or not at all."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fewlabels.errors import FewlabelsError

HTML_SUFFIXES = (".html", ".htm")


def output_path(name: str | os.PathLike[str], suffixes: Sequence[str]) -> Path:
    """A path that can be written, and whose suffix names one of the formats."""
    path = Path(name).expanduser()
    if path.suffix.lower() not in suffixes:
        choices = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
        raise FewlabelsError(
            f"{path}: the name does not say which format to write. End it in {choices}."
        )
    require_writable(path)
    return path


def require_writable(path: Path) -> None:
    with _draft(path) as draft:
        draft.write_bytes(b"\n")


def write_whole(path: Path, content: bytes) -> None:
    with _draft(path) as draft:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path.resolve())


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    """A name beside the file, or beside what it links to."""
    draft = path.resolve().parent / f".{secrets.token_hex(4)}.part"
    try:
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            raise FewlabelsError(f"{path} is read-only or not a file. Choose another name.")
        yield draft
    except OSError as error:
        raise FewlabelsError(
            f"{path}: cannot be written ({error.strerror}). Check that its folder exists, is "
            "writable and has room, and that no other program has the file open."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
