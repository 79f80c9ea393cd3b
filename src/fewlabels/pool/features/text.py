"""Free text as a few dozen numbers: TF-IDF of its words, reduced by an SVD.

scikit-learn's vectoriser splits words in Python, which takes 2 to 6 times as long as Arrow does.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.features.blocks import (
    Block,
    Embedding,
    Joined,
    Matrix,
    Reader,
    leading_directions,
)
from fewlabels.pool.features.numbers import Numbers
from fewlabels.pool.features.words import SharedPassages, words_of
from fewlabels.records import Ints
from fewlabels.values.columns import ColumnOf, distinct, is_list
from fewlabels.values.nested import nested_values, texts_within
from fewlabels.values.text import texts

_N_TOPICS = 40
_VOCABULARY = 8_000
_WORDS = "words"


@dataclass(frozen=True)
class Text:
    """Features of a column's text. Of a conversation, `piece` takes the last turn or the others."""

    column: str
    piece: Literal["whole", "last", "earlier"]
    shared: SharedPassages | None = None
    features: Block = field(default_factory=Joined)  # of one column, `_WORDS`

    def fitted(self, column: ColumnOf, sample: Ints) -> Text:
        """Only the sample's texts are read."""
        passages = self._passages(column(self.column).take(sample))
        shared = SharedPassages.fit(_joined(passages, None))
        seen = _joined(passages, shared)
        title = self.column if self.piece == "whole" else f"{self.column} ({self.piece})"
        words, rows = {_WORDS: seen}.__getitem__, np.arange(len(seen))
        blocks: list[Block] = [Numbers.fit({f"{title}: length": Length()}, words, rows)]
        if (topics := Topics.fit(title, seen)) is not None:
            blocks.insert(0, Embedding.fit(topics, words, rows[:: len(rows) // 4_000 + 1]))
        return replace(self, shared=shared, features=Joined(tuple(blocks)))

    @property
    def names(self) -> tuple[str, ...]:
        return self.features.names

    def reader(self, column: ColumnOf) -> Reader:
        own = _joined(self._passages(column(self.column)), self.shared)
        return self.features.reader({_WORDS: own}.__getitem__)

    def _passages(self, values: pa.ChunkedArray) -> pa.Array:
        """A text for each row; or of a conversation, a list of its turns' texts."""
        if self.piece == "whole":
            return texts(pc.binary_join(values, " ") if is_list(values.type) else values)
        chosen = slice(-1, None) if self.piece == "last" else slice(-1)
        turns = (cell[chosen] if isinstance(cell, list) else [] for cell in nested_values(values))
        said = (["\n".join(texts_within(turn)) for turn in some] for some in turns)
        return pa.array(said, pa.list_(pa.string()))


def _joined(passages: pa.Array, shared: SharedPassages | None) -> pa.Array:
    """A turn that many rows have is searched for shared passages only once."""
    is_conversation = is_list(passages.type)
    flat = passages.flatten() if is_conversation else passages
    if shared is not None:
        values, index = distinct(flat)
        flat = shared.removed_from(values).take(index)
    if not is_conversation:
        return flat
    return pc.binary_join(pa.ListArray.from_arrays(passages.offsets, flat), "\n")


@dataclass(frozen=True)
class Length:
    def values(self, column: ColumnOf) -> Ints:
        return np.asarray(pc.binary_length(column(_WORDS)))


@dataclass(frozen=True)
class Topics:
    names: tuple[str, ...]
    vocabulary: tuple[str, ...]
    rarity: Matrix
    directions: Matrix

    @classmethod
    def fit(cls, title: str, seen: pa.Array) -> Topics | None:
        counted = pc.value_counts(words_of(seen)[0])
        counts = counted.field("counts").to_numpy()
        common = np.argsort(-counts, kind="stable")[:_VOCABULARY]
        vocabulary = counted.field("values").take(common[counts[common] > 1])
        if len(vocabulary) < 2:
            return None
        matrix = _word_counts(seen, vocabulary)
        in_texts = np.bincount(matrix.indices, minlength=len(vocabulary))
        rarity = np.log((1 + len(seen)) / in_texts).astype(np.float32)
        directions = leading_directions(_tf_idf(matrix, rarity), _N_TOPICS)
        names = []
        for i, direction in enumerate(directions.T, 1):
            words = vocabulary.take(np.argsort(-direction, kind="stable")[:2]).to_pylist()
            names.append(f"{title}: topic {i} ({', '.join(words)})")
        return cls(tuple(names), tuple(vocabulary.to_pylist()), rarity, directions)

    def reader(self, column: ColumnOf) -> Reader:
        cells, vocabulary = column(_WORDS), pa.array(self.vocabulary, pa.string())

        def read(rows: Ints | slice) -> Matrix:
            chosen = cells[rows] if isinstance(rows, slice) else cells.take(rows)
            weighted = _tf_idf(_word_counts(chosen, vocabulary), self.rarity)
            return np.asarray(weighted @ self.directions)

        return read


def _word_counts(column: pa.Array, vocabulary: pa.Array) -> Any:
    from scipy.sparse import csr_array

    words, rows = words_of(column)
    index = pc.index_in(words, vocabulary).fill_null(-1).to_numpy()
    known = index >= 0
    ones = np.ones(np.count_nonzero(known), np.float32)
    return csr_array((ones, (rows[known], index[known])), shape=(len(column), len(vocabulary)))


def _tf_idf(counts: Any, rarity: Matrix) -> Any:
    counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
    lengths = np.sqrt(counts.power(2).sum(axis=1))
    counts.data /= np.repeat(lengths, np.diff(counts.indptr))
    return counts
