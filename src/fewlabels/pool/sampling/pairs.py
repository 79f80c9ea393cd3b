"""How later models' predictions pair with the first's, so that a frame can keep the rare pairs."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from fewlabels.pool.sampling.strata import bins_of
from fewlabels.questions.base import Scanned
from fewlabels.records import Floats, Ints, Label
from fewlabels.values.text import match_class, text_list

N_BUCKETS = 1 << 16  # pairs are counted by a hash, as thousands of classes make millions
ENOUGH_ROWS = 100  # of a pair, in a frame that only samples it


def pair_buckets(
    first: Sequence[str], of_row: Ints, amounts: Floats | None, later: Scanned, name: str
) -> Ints:
    """For each row, by its two predictions or, if they are amounts, by their difference."""
    own = _hashes(f"{name}:{text}" for text in text_list(later.groups))[later.of_row]
    if later.amounts is not None:
        own = own + bins_of(later.amounts if amounts is None else later.amounts - amounts)
    buckets: Ints = (own + 31 * _hashes(first)[of_row]) % N_BUCKETS
    return buckets


def _hashes(names: Iterable[str]) -> Ints:
    return np.array([zlib.crc32(name.encode()) for name in names], np.int64)


def rare_pairs(counts: Ints, n_rows: int, frame_size: int) -> tuple[int, ...]:
    """The rarest buckets, as many as fit in a quarter of the frame."""
    sizes, buckets = np.sort(counts, None), np.argsort(counts, None, "stable")
    is_rare = (sizes > 0) & (sizes <= ENOUGH_ROWS * n_rows // frame_size)
    return tuple(buckets[is_rare & (np.cumsum(sizes) <= frame_size // 4)].tolist())


def by_class(counts: Counter[str], classes: Sequence[Label]) -> tuple[int, ...]:
    codes: Counter[int | None] = Counter()
    for text, count in counts.items():
        codes[match_class(text, classes)] += count
    return tuple(codes[code] for code in range(len(classes)))
