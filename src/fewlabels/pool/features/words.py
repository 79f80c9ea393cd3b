"""The words of texts, less the passages that many long texts share, such as a system prompt."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.pool.features.blocks import evenly
from fewlabels.records import Bools, Ints

MAX_CHARACTERS = 1_000

_UNSPACED_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"  # a character is a word
# Bytes of ASCII that are no letter or digit part words. Those of other scripts are left alone.
_SPACED = np.array([b if b > 127 or chr(b).isalnum() else 32 for b in range(256)], np.uint8)
_PHRASE_WORDS = 6
_SEARCHED_CHARACTERS = 200_000
_CHUNK_BYTES = 8 << 20


def words_of(column: pa.Array, most: int = MAX_CHARACTERS) -> tuple[pa.Array, Ints]:
    """Every word within each text's first characters, and the row that it is in."""
    lower = pc.utf8_lower(pc.utf8_slice_codeunits(column, 0, most))
    if not pc.all(pc.string_is_ascii(lower)).as_py():
        lower = pc.replace_substring_regex(lower, _UNSPACED_SCRIPTS, r" \0 ")
    valid, offsets, data = lower.buffers()
    spaced = pa.py_buffer(_SPACED.take(np.frombuffer(data or b"", np.uint8)))
    lower = pa.Array.from_buffers(pa.string(), len(lower), [valid, offsets, spaced])
    lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lower))
    words, rows = lists.flatten(), pc.list_parent_indices(lists)
    filled = pc.not_equal(words, "")
    return words.filter(filled), rows.filter(filled).to_numpy()


@dataclass(frozen=True)
class SharedPassages:
    """Known by the hashes of their runs of a few words."""

    words: tuple[str, ...]
    phrases: NDArray[np.uint64]

    @classmethod
    def fit(cls, texts: pa.Array) -> SharedPassages | None:
        """None unless such passages crowd out the rest of the texts.

        Texts that are the same throughout count once: a document that recurs is no boilerplate.
        """
        long = texts.filter(pc.greater(pc.utf8_length(texts), MAX_CHARACTERS))
        if 10 * len(long) <= len(texts):
            return None
        long = long.unique()
        affordable = max(50, _CHUNK_BYTES * len(long) // long.nbytes)
        long = long.take(evenly(len(long), min(affordable, 2_000)))
        words, rows = words_of(long, _SEARCHED_CHARACTERS)
        least = max(5, len(long) // 100)
        counted = pc.value_counts(words)
        recurring = counted.field("values").filter(pc.greater_equal(counted.field("counts"), least))
        hashes, whole = _phrase_hashes(words, rows, recurring)
        pairs = pa.table({"phrase": hashes[whole], "row": rows[: len(whole)][whole]})
        found = pairs.group_by("phrase", use_threads=False).aggregate([("row", "count_distinct")])
        phrases = found["phrase"].filter(pc.greater_equal(found["row_count_distinct"], least))
        shared = cls(tuple(recurring.to_pylist()), phrases.to_numpy())
        in_view = _within_first_characters(words, rows)
        is_crowded = 4 * shared._cover(words, rows)[in_view].sum() > in_view.sum()
        return shared if is_crowded else None

    def removed_from(self, texts: pa.Array) -> pa.Array:
        step = max(1, _CHUNK_BYTES * len(texts) // max(texts.nbytes, 1))
        pieces = [pa.array([], pa.string())]
        for start in range(0, len(texts), step):
            chunk = texts.slice(start, step)
            words, rows = words_of(chunk, _SEARCHED_CHARACTERS)
            own = ~self._cover(words, rows)
            offsets = np.searchsorted(rows[own], np.arange(len(chunk) + 1)).astype(np.int32)
            pieces.append(pc.binary_join(pa.ListArray.from_arrays(offsets, words.filter(own)), " "))
        return pa.concat_arrays(pieces)

    def _cover(self, words: pa.Array, rows: Ints) -> Bools:
        hashes, whole = _phrase_hashes(words, rows, pa.array(self.words, pa.string()))
        starts = whole & np.asarray(pc.is_in(hashes, pa.array(self.phrases, pa.uint64())))
        covered = np.zeros(len(words), bool)
        for i in range(_PHRASE_WORDS):
            covered[i : i + len(starts)] |= starts
        return covered


def _phrase_hashes(
    words: pa.Array, rows: Ints, known: pa.Array
) -> tuple[NDArray[np.uint64], Bools]:
    """For the run that starts at each word, and whether it is of known words of one row."""
    codes = pc.index_in(words, known).fill_null(-1).to_numpy()
    n_runs = max(len(words) - _PHRASE_WORDS + 1, 0)
    hashes = np.zeros(n_runs, np.uint64)
    whole = rows[:n_runs] == rows[len(rows) - n_runs :]
    for i in range(_PHRASE_WORDS):
        hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + codes[i : i + n_runs].astype(np.uint64)
        whole &= codes[i : i + n_runs] >= 0
    return hashes, whole


def _within_first_characters(words: pa.Array, rows: Ints) -> Bools:
    ends = np.cumsum(pc.utf8_length(words).to_numpy() + 1)
    return np.asarray(ends - ends[np.searchsorted(rows, rows)] < MAX_CHARACTERS)
