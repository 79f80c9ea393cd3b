"""Images and sounds in a pool: as bytes, as paths inside an allowed folder, or as URLs.

A study may be someone else's. So unless the owner says so, no file is read and no URL is passed
to a browser to load. The server itself never fetches a URL.
"""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from fewlabels.values.images import SOUND_SUFFIX, data_uri, media_type
from fewlabels.values.limits import MAX_CELL_BYTES

THUMBNAIL_SIZE = (96, 96)
MOST_TIFF_PIXELS = 100_000_000

_DAMAGED = (OSError, ValueError, SyntaxError, TypeError, Image.DecompressionBombError)
_SUFFIX = r"\.(png|jpe?g|gif|webp|bmp|avif|tiff?|hei[cf]|svg)"
_SUFFIX = f"(?:{_SUFFIX}|{SOUND_SUFFIX})"
_SOUND = re.compile(rf"^data:audio/|{SOUND_SUFFIX}([?#].*)?$", re.IGNORECASE)
_PATH = re.compile(rf"[^\n\0]{{1,1000}}{_SUFFIX}", re.IGNORECASE)
URL = re.compile(r"https?://\S+", re.IGNORECASE)
_URL_SUFFIX = re.compile(rf"{_SUFFIX}([?#]|$)", re.IGNORECASE)
_DATA = re.compile(
    r"data:(image/(png|jpeg|gif|webp|bmp|avif)|audio/[\w.+-]+);base64,", re.IGNORECASE
)
_IMAGE_COLUMN = re.compile(r"image|img|photo|picture|thumbnail", re.IGNORECASE)


class Picture(NamedTuple):
    """Without its path, which may well name its class."""

    source: str | None = None  # for an <img>
    problem: str | None = None  # why there is no source
    remedy: str | None = None  # a command for the study's owner
    data: bytes | None = None
    is_sound: bool = False


@dataclass(frozen=True)
class Images:
    folder: Path | None = None
    urls: bool = False

    def find(self, column: str, value: Any) -> Picture | None:
        """The picture or sound that a cell holds or points at, if it does."""
        if isinstance(value, dict) and set(value) == {"bytes", "path"}:  # Hugging Face's layout
            value = value["bytes"] or value["path"]
        if (found := self._find(column, value)) is None:
            return None
        names = (text[:1100].strip() for text in (value, found.source) if isinstance(text, str))
        return found._replace(is_sound=any(map(_SOUND.search, names)))

    def _find(self, column: str, value: Any) -> Picture | None:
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
            return Picture(source=url)
        return _not_allowed("files from the web", "--image-urls")

    def _from_file(self, address: str) -> Picture:
        if self.folder is None:
            return _not_allowed("its folder", "--images FOLDER")
        try:
            file = _inside(self.folder, address.replace("\\", "/"))
            if file is None:
                return Picture(problem="There is no such file in the allowed folder.")
            if file.stat().st_size > MAX_CELL_BYTES:
                return Picture(problem=f"It is larger than {MAX_CELL_BYTES >> 20} MiB.")
            return _decoded(file.read_bytes())
        except (OSError, RuntimeError):  # the latter for a loop of links
            return Picture(problem="The file cannot be read.")


def are_paths(values: Iterable[Any]) -> bool:
    """Whether a column's cells are all images' paths, so that one with a space is no sentence."""
    return all(
        isinstance(value, str) and _PATH.fullmatch(value.strip()) for value in values if value
    )


def _not_allowed(what: str, option: str) -> Picture:
    problem = f"The study's owner can allow {what}:"
    return Picture(problem=problem, remedy=f"fewlabels label STUDY {option}")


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
    if media_type(data) is not None:
        return Picture(source=data_uri(data), data=data)
    try:
        pages = _tiff_pages(data)
    except Image.DecompressionBombError:
        return Picture(problem="It has too many pixels.")
    except _DAMAGED:
        return Picture(
            problem="It is not a PNG, JPEG, GIF, WebP, BMP, AVIF or TIFF image, or a usual sound."
        )
    return Picture(source=data_uri(pages), data=pages)


def _tiff_pages(data: bytes) -> bytes:
    """As one PNG, each page under the last, since browsers show no TIFF."""
    tiff = Image.open(io.BytesIO(data), formats=["TIFF"])
    pages, height, width = [], 0, 0
    for page in ImageSequence.Iterator(tiff):
        height, width = height + page.height, max(width, page.width)
        if height * width > MOST_TIFF_PIXELS:
            raise Image.DecompressionBombError
        pages.append(_in_8_bits(page))
    sheet, top, buffer = Image.new("RGBA", (width, height)), 0, io.BytesIO()
    for page in pages:
        sheet.paste(page, (0, top))
        top += page.height
    sheet.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _in_8_bits(page: Image.Image) -> Image.Image:
    """Deeper grays are stretched over their range. Clipped, a scan would be all white."""
    if page.mode.startswith(("I", "F")):
        grays = np.nan_to_num(np.asarray(page, np.float64))
        page = Image.fromarray(
            (255 * (grays - grays.min()) / (np.ptp(grays) or 1)).astype(np.uint8)
        )
    return page.convert("RGBA")


def thumbnail(picture: Picture) -> str | None:
    if picture.is_sound:
        return None
    if picture.data is None:
        return picture.source
    buffer = io.BytesIO()
    try:
        image = Image.open(io.BytesIO(picture.data))
        image.thumbnail(THUMBNAIL_SIZE)
        ImageOps.exif_transpose(image).convert("RGBA").save(buffer, "PNG", compress_level=1)
    except _DAMAGED:
        return None
    return data_uri(buffer.getvalue())
