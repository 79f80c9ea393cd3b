"""Free text as a few dozen numbers: TF-IDF of its words, reduced by an SVD.

scikit-learn's vectoriser splits words in Python, which takes 2 to 6 times as long as Arrow does.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.features.blocks import (
    Block,
    Matrix,
    Reader,
    embedding,
    joined,
    leading_directions,
)
from fewlabels.pool.features.numbers import standardised
from fewlabels.pool.features.words import SharedPassages, words_of
from fewlabels.records import Ints
from fewlabels.values.columns import ColumnOf, distinct, is_list
from fewlabels.values.nested import nested_values, texts_within
from fewlabels.values.text import texts

Piece = Literal["whole", "last", "earlier"]

_N_TOPICS = 40
_VOCABULARY = 8_000


def text_block(name: str, piece: Piece, column: ColumnOf, sample: Ints) -> Block:
    """Of a conversation, `piece` takes the last turn or the others. Only the sample is read."""
    passages = _passages(column(name).take(sample), piece)
    shared = SharedPassages.fit(_joined(passages, None))
    seen, rows = _joined(passages, shared), np.arange(len(sample))
    title = name if piece == "whole" else f"{name} ({piece})"
    words = {title: seen}.__getitem__
    topics = embedding(_topics(title, seen), words, rows[:: len(rows) // 4_000 + 1])

    def length(column: ColumnOf) -> Ints:
        return np.asarray(pc.binary_length(column(title)))

    both = joined([topics, standardised({f"{title}: length": length}, words, rows)])

    def reader(column: ColumnOf) -> Reader:
        return both.reader({title: _joined(_passages(column(name), piece), shared)}.__getitem__)

    return Block(both.names, reader)


def _passages(values: pa.ChunkedArray, piece: Piece) -> pa.Array:
    """A text for each row; or of a conversation, a list of its turns' texts."""
    if piece == "whole":
        return texts(pc.binary_join(values, " ") if is_list(values.type) else values)
    chosen = slice(-1, None) if piece == "last" else slice(-1)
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


def _topics(title: str, seen: pa.Array) -> Block:
    """Of the texts in the column `title`."""
    counted = pc.value_counts(words_of(seen)[0])
    counts = counted.field("counts").to_numpy()
    common = np.argsort(-counts, kind="stable")[:_VOCABULARY]
    vocabulary = counted.field("values").take(common[counts[common] > 1])
    if len(vocabulary) < 2:
        return joined([])
    matrix = _word_counts(seen, vocabulary)
    in_texts = np.bincount(matrix.indices, minlength=len(vocabulary))
    rarity = np.log((1 + len(seen)) / in_texts).astype(np.float32)
    directions = leading_directions(_tf_idf(matrix, rarity), _N_TOPICS)
    names = []
    for i, direction in enumerate(directions.T, 1):
        words = vocabulary.take(np.argsort(-direction, kind="stable")[:2]).to_pylist()
        names.append(f"{title}: topic {i} ({', '.join(words)})")

    def read(cells: pa.Array, rows: Ints | slice) -> Matrix:
        chosen = cells[rows] if isinstance(rows, slice) else cells.take(rows)
        return np.asarray(_tf_idf(_word_counts(chosen, vocabulary), rarity) @ directions)

    return Block(tuple(names), lambda column: partial(read, column(title)))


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
