"""Images in a pool: as bytes, as paths inside a folder that the owner allowed, or as URLs.

A study may be someone else's. So unless the owner says so, no file is read and no URL is passed
to a browser to load. The server itself never fetches a URL.
"""

from __future__ import annotations

import io
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageOps

from fewlabels.values.images import data_uri, image_type
from fewlabels.values.limits import MAX_CELL_BYTES

THUMBNAIL_SIZE = (96, 96)

_SUFFIX = r"\.(png|jpe?g|gif|webp|bmp|avif)"
_PATH = re.compile(rf"[^\n\0]{{1,1000}}{_SUFFIX}", re.IGNORECASE)
URL = re.compile(r"https?://\S+", re.IGNORECASE)
_URL_SUFFIX = re.compile(rf"{_SUFFIX}([?#]|$)", re.IGNORECASE)
_DATA = re.compile(r"data:image/(png|jpeg|gif|webp|bmp|avif);base64,", re.IGNORECASE)
_IMAGE_COLUMN = re.compile(r"image|img|photo|picture|thumbnail", re.IGNORECASE)


class Picture(NamedTuple):
    address: str | None = None  # the path or URL, as the pool has it
    source: str | None = None  # for an <img>
    problem: str | None = None  # why there is no source
    data: bytes | None = None


@dataclass(frozen=True)
class Images:
    folder: Path | None = None
    urls: bool = False

    def find(self, column: str, value: Any) -> Picture | None:
        """The picture that a cell holds or points at, or None if it is no picture."""
        if isinstance(value, dict) and set(value) == {"bytes", "path"}:  # Hugging Face's layout
            value = value["bytes"] or value["path"]
        if isinstance(value, bytes):
            picture = _decoded(value)
            return picture if picture.source or _IMAGE_COLUMN.search(column) else None
        if not isinstance(value, str):
            return None
        value = value.strip()
        if _DATA.match(value):
            return Picture(source=value)
        if URL.fullmatch(value):
            is_image = _URL_SUFFIX.search(value) or _IMAGE_COLUMN.search(column)
            return self._from_url(value) if is_image else None
        if not _PATH.fullmatch(value):
            return None
        picture = self._from_file(value)
        is_sentence = picture.problem and " " in value and not _IMAGE_COLUMN.search(column)
        return None if is_sentence else picture

    def _from_url(self, url: str) -> Picture:
        if self.urls:
            return Picture(url, source=url)
        return Picture(url, problem="The study's owner can allow image URLs with --image-urls.")

    def _from_file(self, address: str) -> Picture:
        if self.folder is None:
            return Picture(address, problem="The study's owner can allow its folder with --images.")
        try:
            file = _inside(self.folder, address.replace("\\", "/"))
            if file is None:
                return Picture(address, problem="There is no such file in the allowed folder.")
            if file.stat().st_size > MAX_CELL_BYTES:
                return Picture(address, problem=f"It is larger than {MAX_CELL_BYTES >> 20} MiB.")
            return _decoded(file.read_bytes())._replace(address=address)
        except (OSError, RuntimeError):  # the latter for a loop of links
            return Picture(address, problem="The file cannot be read.")


def _inside(folder: Path, address: str) -> Path | None:
    """The file, if it is in the folder. A relative path starts there, or at the working folder."""
    given, real = os.path.normpath(folder.absolute()), folder.resolve()
    for start in (folder, Path.cwd()):
        path = Path(os.path.normpath(start.absolute() / address))
        # Checked as text first, since merely resolving a network path contacts its host.
        if path.is_relative_to(given) or path.is_relative_to(real):
            path = path.resolve()
            if path.is_relative_to(real) and path.is_file():
                return path
    return None


def _decoded(data: bytes) -> Picture:
    if image_type(data) is None:
        return Picture(problem="It is not a PNG, JPEG, GIF, WebP, BMP or AVIF image.")
    return Picture(source=data_uri(data), data=data)


def thumbnail(picture: Picture) -> str | None:
    if picture.data is None:
        return picture.source
    buffer = io.BytesIO()
    try:
        image = Image.open(io.BytesIO(picture.data))
        image.thumbnail(THUMBNAIL_SIZE)
        ImageOps.exif_transpose(image).convert("RGBA").save(buffer, "PNG", compress_level=1)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return data_uri(buffer.getvalue())
