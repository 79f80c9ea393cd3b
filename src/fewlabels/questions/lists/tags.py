"""A label that is any number of the study's classes."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from fewlabels.questions.base import BadLabel
from fewlabels.questions.lists.items import (
    CLASS_BITS,
    CLASS_MASK,
    CROWDED,
    Entry,
    Item,
    ItemList,
    as_python,
    code_of,
    unfit_for_lists,
)
from fewlabels.records import Bools, Cells, Code, Compound, Floats, Ints, Items, Outputs
from fewlabels.values.text import as_text, is_text, match_class, quoted

_LEAST_CROWD = 5  # a model that gives every row one tag says nothing of how many a row can have


@dataclass(frozen=True)
class Tags(ItemList):
    name = "tags"
    study_kind = "a study of tags"
    control = "tags"
    label_studio: ClassVar = {"tag": "Choices", "choice": "multiple", "showInline": "true"}
    item_word = class_word = "tag"
    unfit = unfit_for_lists("tags", "proba_<tag> columns")
    has_places = False
    how_to_type = 'List the tags, as in "a; b", or write "none"'

    def entries(self, value: Any) -> list[Entry]:
        value = as_python(value)
        if isinstance(value, dict) and value.keys() == {"choices"}:  # Label Studio's
            value = value["choices"]
        if isinstance(value, str):
            value = self._typed(value)
        names = value if isinstance(value, list) else [value]
        if any(isinstance(name, list | dict) or not as_text(name) for name in names):
            raise BadLabel(f"{quoted(value)} is not a list of tags.", f"{self.how_to_type}.")
        if len(set(names)) < len(names) and set(names) <= {0, 1}:
            raise BadLabel(
                f"{quoted(value)} has a 0 or 1 for each tag.", "List the tags themselves instead."
            )
        return (
            [] if [*map(self._says_none, names)] == [True] else [((), n, math.nan) for n in names]
        )

    def _typed(self, text: str) -> list[str]:
        """Split at commas only where nothing else parts the tags, since a tag may hold one."""
        if match_class(text, self.classes) is not None:
            return [text]
        pieces = re.split(r"[;|\n]" if re.search(r"[;|\n]", text) else ",", text)
        return [piece.strip() for piece in pieces if piece.strip()] or [text] * bool(text.strip())

    def _as_given(self, item: Item) -> Any:
        return self.classes[item[0]]

    def _stored(self, places: list[Ints], names: pa.Array, scores: Floats) -> pa.Array:
        return names

    def _places_and_scores(self, items: pa.Array) -> tuple[list[Ints], Floats] | None:
        return [], np.full(len(items), np.nan)

    def _class_cells(self, items: pa.Array) -> pa.Array | None:
        return items if is_text(items.type) or pa.types.is_integer(items.type) else None

    def words(self, code: Code, row: Cells) -> str:
        return "; ".join(as_text(self.classes[c]) for (c,) in self.items_in(code)) or "no tags"

    def long_labels(self, predicted: Items, outputs: Outputs, positive: int | None) -> list[Items]:
        """Any row may lack as many of the commonest tags as the model gave to its fullest rows."""
        rows, tags = predicted
        if positive is not None or not len(rows):
            return []
        most = max(round(np.quantile(np.bincount(rows)[rows], CROWDED)), _LEAST_CROWD)
        offered, counts = self.offered_codes, np.bincount(tags, minlength=len(self.classes))
        commonest = offered[np.argsort(-counts[offered], kind="stable")[: 2 * most]]
        place = np.full(len(self.classes), -1)
        place[commonest] = np.arange(len(commonest))
        lacks = np.ones((len(outputs.prediction), len(commonest) + 1), bool)
        lacks[rows, place[tags]] = lacks[:, -1] = False
        owners, places = np.nonzero(lacks & (lacks.cumsum(1) <= most))
        return [self.without_repeats(Items(owners, commonest[places]))]

    def all_missed(self, classes: list[int], most: int, prediction: Compound) -> Compound:
        others = [(c,) for c in classes if (c,) not in self.items_in(prediction)]
        return code_of(sorted(others[:most]))

    def imagined_keys(self, classes: Ints, nth: Ints) -> Ints:
        return classes

    def without_repeats(self, items: Items) -> Items:
        both = np.sort(items.rows << CLASS_BITS | items.keys)
        both = both[np.diff(both, prepend=-1) > 0]
        return Items(both >> CLASS_BITS, both & CLASS_MASK)

    def always_averaged(self, n_declared: int) -> Bools:
        """Any declared tag, as in scikit-learn."""
        codes = np.arange(len(self.classes))
        declared: Bools = (codes < n_declared) & ~np.isin(codes, self.removed)
        return declared
