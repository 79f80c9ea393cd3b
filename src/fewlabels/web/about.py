"""What the page is told of a study. An open page asks again when its `version` changes."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sources.addresses import locate
from fewlabels.pool.sources.files import DataFile, reading
from fewlabels.store.settings import Settings
from fewlabels.values.text import as_text
from fewlabels.web.session import LabelingSession

MAX_BYTES = 1 << 20


class About:
    def __init__(
        self, session: LabelingSession, name: str, guidelines: Path | None, goal: int | None
    ) -> None:
        self._session, self._path, self._goal = session, guidelines, goal
        settings = session.file.settings
        # Each question's review is a task of its own too.
        own = f" {settings.question}" if settings.question and len(session.questions) == 1 else ""
        self.name, self._code = name + own.replace(" ", ": ", 1), settings.code
        self._code += f"{session.file.database.question}" * bool(own)
        # A review is another task than the first labeling, with unsent answers of its own.
        self.identity = self._code + ":review" * session.review
        self._read: tuple[Any, str] = None, read_guidelines(guidelines) if guidelines else ""

    def __call__(self) -> dict[str, Any]:
        session = self._session
        first, *others = asked = [_described(file.settings) for file in session.questions]
        own = "" if others else first["guidelines"]
        changing = (first | {"control": "rubric", "questions": asked} if others else first) | {
            "guidelines": "\n\n".join(filter(None, [own, self._guidelines()])),
            "goal": self._goal,
            "lease": session.lease,
        }
        version = hashlib.sha256(json.dumps(changing).encode()).hexdigest()[:16]
        return changing | {
            "name": self.name,
            "code": self._code,
            "review": session.review,
            "version": version,
        }

    def _guidelines(self) -> str:
        """The last that could be read: an editor may be halfway through saving them."""
        if self._path is not None:
            with suppress(OSError, UnicodeError, FewlabelsError):
                status = self._path.stat()
                if (stamp := (status.st_mtime_ns, status.st_size)) != self._read[0]:
                    self._read = stamp, read_guidelines(self._path)
        return self._read[1]


def _described(settings: Settings) -> dict[str, Any]:
    options = asdict(settings.label_type)
    del options["classes"], options["removed"]
    return {
        "name": settings.question,
        "classes": [as_text(label) for label in settings.label_type.offered],
        "control": settings.label_type.control,
        "label_type": options,
        "guidelines": settings.guidelines,
    }


def read_guidelines(path: Path) -> str:
    if not path.is_file():
        raise FewlabelsError(f"{path}: there is no such file. Give a text file of guidelines.")
    file = DataFile(*locate(path), str(path), path.stat().st_size)
    remedy = f"{path}: guidelines are plain text of at most {MAX_BYTES >> 20} MiB. Save them so."
    if file.size > MAX_BYTES or path.suffix.lower() in (".doc", ".docx", ".odt", ".pdf", ".rtf"):
        raise FewlabelsError(remedy)
    with reading(file.name):
        try:
            encoding = file.encoding(None, None)
        except FewlabelsError:  # whose remedy is for a table
            raise FewlabelsError(remedy) from None
        return path.read_text(encoding).strip()
