"""What classes and amounts share: a label is coded as a single number."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fewlabels.questions.base import BadLabel, LabelType
from fewlabels.records import Code
from fewlabels.values.text import as_text


@dataclass(frozen=True)
class Single(LabelType):
    frame_rows = 200_000
    fault_at = "{place}"

    def code(self, label: Any) -> Code:
        """It may stand within other words, as in "Rating: 4"."""
        try:
            return super().code(label)
        except BadLabel:
            if self.is_missing(label) or (code := self.read(as_text(label))) is None:
                raise
            return code

    def stored(self, code: Code) -> Any:
        return code

    def from_stored(self, cell: Any) -> Code:
        return cell
