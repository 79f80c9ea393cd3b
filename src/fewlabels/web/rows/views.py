"""A row in full, and in short for the history."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow.compute as pc

from fewlabels.snapshot.members import sizes_of
from fewlabels.store.events import read_drafts
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.pairs import is_swapped, verdict_as_shown
from fewlabels.study.shown import hides_id, revealed
from fewlabels.values.conversation import Part, Turn, read_conversation
from fewlabels.values.message_parts import THINKING
from fewlabels.values.spelled import SHORT, cell_value, spelled_out, unpacked
from fewlabels.values.text import as_text, is_text
from fewlabels.web.rows.images import URL, Images, Picture, are_paths, thumbnail
from fewlabels.web.rows.markdown import looks_like_markdown, markdown_tree
from fewlabels.web.rows.summaries import CommonOpenings, passages, summary_text
from fewlabels.web.tickets import Tickets

Json = dict[str, Any]

FOLDED_FROM = 300  # characters of a system prompt
SAMPLE_ROWS = 100


@dataclass(frozen=True)
class RowViews:
    file: StudyFile
    images: Images
    _openings: dict[str, CommonOpenings] = field(default_factory=dict)

    def load(self) -> None:
        """Read the columns now, so that the first row does not wait for them."""
        roles = self.file.settings.roles
        for name in (roles.id, *roles.show):
            self.file.column(name)

    def full(self, row: int, blind: bool) -> Json:
        """What a group's members share comes once, and the rest with each of them."""
        settings, varying = self.file.settings, self.file.label_type.member_columns
        show, outputs = settings.roles.show, [] if blind else revealed(self.file)

        def fields(names: Iterable[str], member: int | None = None) -> list[Json]:
            return [self._field(name, row, member) for name in names]

        shared = fields(name for name in show if name not in (*settings.roles.pair, *varying))
        view: Json = {"id": self._sent_id(row), "fields": shared + self._sides(row)}
        if not show:  # its labelers look each row up
            view["fields"] = [{"name": settings.roles.id, "text": self._id(row)}]
        if not varying:
            return view if blind else view | {"model": fields(outputs)}
        own = [name for name in show if name in varying] or [settings.pool_id]
        drafts = [{}, *(draft for _, draft in read_drafts(self.file.database, row))]
        typed = self.file.label_type.of_pool_rows.typed
        said = {at: typed(code) for at, code in drafts[-1].items()}
        members = [
            {"fields": fields(own, at), "model": fields(outputs, at), "draft": said.get(at)}
            for at in range(sizes_of(self.file, [row])[0])
        ]
        return view | {"members": members}

    def _sides(self, row: int) -> list[Json]:
        """A pair's two answers, in one style: the look of one must not win it the vote."""
        sides = [self._field(name, row) for name in self._pair(row)]
        if any("markdown" in side for side in sides):
            sides = [side | {"markdown": markdown_tree(side.get("text", ""))} for side in sides]
        return [
            side | {"name": name, "side": name, "long": True}
            for name, side in zip("ab", sides, strict=False)
        ]

    def summary(self, row: int) -> Json:
        """Enough to know a row again in the history."""
        own, whole, small = [], [], None
        roles = self.file.settings.roles
        names = [*(name for name in roles.show if name not in roles.pair), *self._pair(row)]
        names = [name for name in names if name not in self.file.label_type.member_columns] or names
        for name in names or [roles.id]:
            value = self._cell(name, row)
            if pictures := self._pictures(name, value):
                small = small or thumbnail(pictures[0])
            elif texts := passages(value):
                whole += texts
                own.append(" · ".join(filter(None, map(self._openings_of(name).own_part, texts))))
        text = summary_text(own) or summary_text(whole)
        return {"id": self._sent_id(row), "text": text, "image": small}

    def _pair(self, row: int) -> tuple[str, ...]:
        settings = self.file.settings
        return settings.roles.pair[:: -1 if is_swapped(settings, row) else 1]

    def _openings_of(self, name: str) -> CommonOpenings:
        if name not in self._openings:
            n_rows = self.file.n_rows
            rows = range(0, n_rows, -(-n_rows // SAMPLE_ROWS))
            self._openings[name] = CommonOpenings([self._cell(name, row) for row in rows])
        return self._openings[name]

    @cached_property
    def _id_tells(self) -> bool:
        return hides_id(self.file)

    def _sent_id(self, row: int) -> str:
        """As on a sheet, none that tells an output. A second system may yet be added."""
        is_telling = self.file.settings.roles.system or self._id_tells
        return Tickets(self.file.database).alias(row) if is_telling else self._id(row)

    def _id(self, row: int) -> str:
        return as_text(self._cell(self.file.settings.roles.id, row))

    def _cell(self, name: str, row: int, member: int | None = None) -> Any:
        # Not StudyFile.take, which joins a column's chunks: hundreds of megabytes of images.
        cell = self.file.column(name)[row]
        return cell_value(cell if member is None else cell[member])

    def _pictures(self, name: str, value: Any) -> list[Picture]:
        """Empty unless the cell holds nothing else."""
        value = unpacked(value)
        items = [item for item in (value if isinstance(value, list) else [value]) if item]
        if are_paths(items) and self._holds_paths(name):
            name = "image"
        pictures = [self.images.find(name, item) for item in items]
        return [] if None in pictures else [picture for picture in pictures if picture]

    def _field(self, name: str, row: int, member: int | None = None) -> Json:
        value = verdict_as_shown(self.file.settings, row, name, self._cell(name, row, member))
        if any(
            name in one.label_type.shown_columns for one in self.file.all_settings
        ):  # letter for letter
            return {"name": name, "text": value or "", "long": True}
        if pictures := self._pictures(name, value):
            return {"name": name, "images": [_image(picture) for picture in pictures]}
        if turns := read_conversation(value):
            return {"name": name, "turns": [self._turn(turn) for turn in turns]}
        text = spelled_out(value)
        is_long = len(text) > SHORT or "\n" in text or self._is_prose(name)
        shown = {"name": name, "text": text, "long": is_long, "link": bool(URL.fullmatch(text))}
        if isinstance(value, str) and looks_like_markdown(text):
            return shown | {"long": True, "markdown": markdown_tree(text)}
        return shown

    def _turn(self, turn: Turn) -> Json:
        length = sum(len(part.text) for part in turn.parts)
        return {
            "speaker": turn.speaker,
            "side": turn.side,
            "parts": [self._part(part, turn.side) for part in turn.parts],
            "folded": turn.side == "system" and length >= FOLDED_FROM,
        }

    def _part(self, part: Part, side: str) -> Json:
        if part.image is not None:
            picture = self.images.find("image", part.image)
            return {"images": [_image(picture or Picture(problem="It is in an unknown form."))]}
        if part.title is not None:
            return {"title": part.title, "text": part.text, "thought": part.title == THINKING}
        is_styled = side == "assistant" and looks_like_markdown(part.text)
        return {"text": part.text, "markdown": markdown_tree(part.text) if is_styled else None}

    def _holds_paths(self, name: str) -> bool:
        cells = map(unpacked, self.file.flat(name).slice(0, SAMPLE_ROWS).to_pylist())
        return all(are_paths(cell if isinstance(cell, list) else [cell]) for cell in cells)

    def _is_prose(self, name: str) -> bool:
        """So that a short message stands where the long ones do."""
        sample = self.file.flat(name).slice(0, 200)
        return is_text(sample.type) and (pc.mean(pc.binary_length(sample)).as_py() or 0) > SHORT


def _image(picture: Picture) -> Json:
    shown = {"source": picture.source, "problem": picture.problem, "remedy": picture.remedy}
    return shown | {"sound": True} if picture.is_sound else shown
