"""Free text as a few dozen numbers: TF-IDF of its words, reduced by an SVD."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.features.blocks import (
    Block,
    Matrix,
    embedding_block,
    leading_directions,
    number_block,
)
from fewlabels.records import Ints
from fewlabels.values.columns import Column
from fewlabels.values.text import texts

_N_TOPICS = 40
_VOCABULARY = 8_000
_MAX_CHARACTERS = 1_000
_UNSPACED_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"  # a character is a word
# Bytes of ASCII that are no letter or digit part words. Those of other scripts are left alone.
_SPACED = np.array([b if b > 127 or chr(b).isalnum() else 32 for b in range(256)], np.uint8)


def text_block(name: str, column: Column, sample: Ints) -> Block:
    column = texts(column)
    length = number_block({f"{name}: length": pc.binary_length(column)}, sample)
    counted = pc.value_counts(words_of(column.take(sample))[0])
    counts = counted.field("counts").to_numpy()
    common = np.argsort(-counts, kind="stable")[:_VOCABULARY]
    vocabulary = counted.field("values").take(common[counts[common] > 1])
    if len(vocabulary) < 2:
        return length
    seen = _word_counts(column.take(sample), vocabulary)
    in_texts = np.bincount(seen.indices, minlength=len(vocabulary))
    rarity = np.log((1 + len(sample)) / in_texts).astype(np.float32)
    directions = leading_directions(_tf_idf(seen, rarity), _N_TOPICS)

    def topics(rows: Ints | slice) -> Matrix:
        chosen = column[rows] if isinstance(rows, slice) else column.take(rows)
        return np.asarray(_tf_idf(_word_counts(chosen, vocabulary), rarity) @ directions)

    names = []
    for i, direction in enumerate(directions.T, 1):
        words = vocabulary.take(np.argsort(-direction, kind="stable")[:2]).to_pylist()
        names.append(f"{name}: topic {i} ({', '.join(words)})")
    blocks = [embedding_block(names, topics, sample[:: len(sample) // 4_000 + 1]), length]
    return Block.joined([block for block in blocks if block.names])


def words_of(column: pa.Array) -> tuple[pa.Array, Ints]:
    """Every word, and the row that it is in."""
    lower = pc.utf8_lower(pc.utf8_slice_codeunits(column, 0, _MAX_CHARACTERS))
    if not pc.all(pc.string_is_ascii(lower)).as_py():
        lower = pc.replace_substring_regex(lower, _UNSPACED_SCRIPTS, r" \0 ")
    valid, offsets, data = lower.buffers()
    spaced = pa.py_buffer(_SPACED.take(np.frombuffer(data or b"", np.uint8)))
    lower = pa.Array.from_buffers(pa.string(), len(lower), [valid, offsets, spaced])
    lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lower))
    words, rows = lists.flatten(), pc.list_parent_indices(lists)
    filled = pc.not_equal(words, "")
    return words.filter(filled), rows.filter(filled).to_numpy()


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
