"""A row's cells as plain data for the page, which only ever sets them as text or as an image."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.study.file import StudyFile
from fewlabels.values.text import as_text, is_text
from fewlabels.web.images import URL, Images, Picture, thumbnail

SUMMARY_LENGTH = 160
SHORT = 40  # characters that fit a cell of the grid


@dataclass(frozen=True)
class RowViews:
    file: StudyFile
    images: Images

    def load(self) -> None:
        """Read the columns now, so that the first row does not wait for them."""
        roles = self.file.settings.roles
        for name in (roles.id, *roles.show):
            self.file.column(name)

    def full(self, row: int, blind: bool) -> dict[str, Any]:
        roles = self.file.settings.roles
        view = {"id": self._id(row), "fields": [self._field(name, row) for name in roles.show]}
        if blind:
            return view
        return view | {"model": [self._field(name, row) for name in roles.revealed]}

    def summary(self, row: int) -> dict[str, Any]:
        """Enough to know a row again in the history."""
        texts, small = [], None
        for name in self.file.settings.roles.show:
            value = self._cell(name, row)
            if (picture := self.images.find(name, value)) is not None:
                small = small or thumbnail(picture)
            elif text := _text(value):
                texts.append(text)
        longest = max(texts, key=len, default="")
        text = longest if len(longest) > SHORT else " · ".join(texts)
        return {"id": self._id(row), "text": text[:SUMMARY_LENGTH], "image": small}

    def _id(self, row: int) -> str:
        return as_text(self._cell(self.file.settings.roles.id, row))

    def _cell(self, name: str, row: int) -> Any:
        # Not StudyFile.take, which joins a column's chunks: hundreds of megabytes of images.
        cell = self.file.column(name)[row]
        if pa.types.is_floating(cell.type) and cell.is_valid:
            return float(cell.cast(pa.string()).as_py())  # a float32's 0.1, not 0.10000000149
        try:
            return cell.as_py()
        except (ValueError, OverflowError):  # a time that Python's datetime cannot hold
            return str(cell.value)

    def _field(self, name: str, row: int) -> dict[str, Any]:
        value = self._cell(name, row)
        items = value if isinstance(value, list) else [value]
        pictures = [self.images.find(name, item) for item in items]
        if pictures and None not in pictures:
            return {"name": name, "images": [_image(picture) for picture in pictures if picture]}
        text = _text(value)
        is_long = len(text) > SHORT or "\n" in text or self._is_prose(name)
        return {"name": name, "text": text, "long": is_long, "link": bool(URL.fullmatch(text))}

    def _is_prose(self, name: str) -> bool:
        """So that a short message stands where the long ones do."""
        sample = self.file.column(name).slice(0, 200)
        return is_text(sample.type) and (pc.mean(pc.binary_length(sample)).as_py() or 0) > SHORT


def _image(picture: Picture) -> dict[str, str | None]:
    return {"source": picture.source, "address": picture.address, "problem": picture.problem}


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict):  # such as a chat message's role and content
        return "\n".join(f"{key}: {_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        parts = [_text(item) for item in value]
        is_short = all(len(part) <= SHORT and "\n" not in part for part in parts)
        return (", " if is_short else "\n\n").join(parts)
    return as_text(value)
