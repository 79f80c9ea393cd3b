"""What classes and amounts share: a label is coded as a single number."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabels.questions.base import BadLabel, LabelType
from fewlabels.records import Code, Floats
from fewlabels.values.columns import Column, distinct
from fewlabels.values.text import as_text, text_list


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

    def code_verdicts(self, column: Column, decimal: str | None) -> Floats:
        return self._read_again(column, self.code_guesses(column), self.read)

    def _read_again(self, column: Column, codes: Floats, read: Callable[[str], Code]) -> Floats:
        """The cells that may be more than a bare label, each different one once."""
        rows = np.flatnonzero(np.isnan(codes) | bool(self.synonyms))
        values, index = distinct(column.take(rows))
        found = list(map(read, text_list(values)))
        is_read = np.array([code is not None for code in found], bool)[index]
        codes[rows[is_read]] = np.array(found, np.float64)[index[is_read]]
        return codes

    def stored(self, code: Code) -> Any:
        return code

    def from_stored(self, cell: Any) -> Code:
        return cell
