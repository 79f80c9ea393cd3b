"""Feature columns of any type, as a narrow matrix of numbers for the methods to learn from.

Every statistic comes from the first `fit_rows` rows, so later rows change no earlier row's
features. A plain column has a variance of 1; the columns of an embedding share one scale, which
keeps its geometry.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.features.blocks import (
    Block,
    Matrix,
    Reader,
    embedding_block,
    evenly,
    narrowed,
    number_block,
)
from fewlabels.pool.features.text import text_block, words_of
from fewlabels.pool.roles.finding import component_families
from fewlabels.records import Features, Ints
from fewlabels.values.columns import (
    compact_numbers,
    distinct,
    is_embedding,
    is_list,
    is_number,
    to_numbers,
)
from fewlabels.values.text import is_text, texts

MAX_WIDTH = 160
_MAX_CATEGORIES = 24
_FEWEST_COMPONENTS = 4
_DAY = 86_400


def build_features(
    column: Callable[[str], pa.ChunkedArray], names: Sequence[str], n_rows: int, fit_rows: int
) -> Features:
    sample = evenly(fit_rows)
    missing, n_used = np.zeros(n_rows, np.float32), 0
    blocks: list[Block] = []
    numbers = {}
    for name in names if fit_rows else ():
        values = column(name)
        kind = values.type
        if is_number(kind) or pa.types.is_boolean(kind):
            numbers[name] = values
        elif pa.types.is_temporal(kind):
            blocks.append(_time_block(name, values, sample))
        elif is_embedding(kind):
            blocks.append(_list_block(name, values, sample))
        elif is_list(kind) and is_text(kind.value_type):
            blocks.append(text_block(name, pc.binary_join(values, " "), sample))
        elif is_text(kind) or pa.types.is_dictionary(kind):
            blocks += _text_blocks(name, values, sample)
        else:
            continue
        missing += values.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
        n_used += 1
    for family in component_families(list(numbers)):
        read = _side_by_side([numbers[name] for name in family])
        if _is_one_embedding(read(sample[evenly(len(sample), 1_000)])):
            blocks.append(embedding_block(family, read, sample))
            for name in family:
                del numbers[name]
    if numbers:
        blocks.insert(0, number_block(numbers, sample))
    blocks = _within_width([block for block in blocks if block.names], sample)
    matrix = np.empty((n_rows, sum(len(block.names) for block in blocks)), np.float32)
    start = 0
    for block in blocks:
        block.fill(matrix[:, start : start + len(block.names)])
        start += len(block.names)
    feature_names = tuple(name for block in blocks for name in block.names)
    return Features(matrix, feature_names, missing / np.float32(max(n_used, 1)))


def _within_width(blocks: list[Block], sample: Ints) -> list[Block]:
    """Narrows the widest blocks to an equal share; or all as one, if there are very many."""
    widths = np.array([len(block.names) for block in blocks])
    if widths.sum() <= MAX_WIDTH:
        return blocks
    share = max(k for k in range(MAX_WIDTH + 1) if np.minimum(widths, k).sum() <= MAX_WIDTH)
    if share < _FEWEST_COMPONENTS:
        return [narrowed(Block.joined(blocks), MAX_WIDTH, sample)]
    return [narrowed(block, share, sample) for block in blocks]


def _side_by_side(columns: Sequence[pa.ChunkedArray]) -> Reader:
    arrays = [compact_numbers(column) for column in columns]
    return lambda rows: np.array([array[rows] for array in arrays], np.float32).T


def _is_one_embedding(values: Matrix) -> bool:
    """Numbered columns may as well be unrelated amounts, with units and tails of their own."""
    known = np.where(np.isfinite(values), values, 0).astype(np.float64)
    distance = np.abs(known - known.mean(axis=0))
    spread = np.sqrt(np.square(distance).mean(axis=0))
    if not (varies := spread > 0).any():
        return False
    tails = spread[varies] / distance.mean(axis=0)[varies]  # 1.25 for a normal distribution
    return bool(spread.max() < 30 * np.median(spread[varies]) and np.median(tails) < 2)


def _list_block(name: str, column: pa.ChunkedArray, sample: Ints) -> Block:
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    width = int(np.bincount(lengths[sample], lengths[sample] > 0).argmax())
    flat, starts = compact_numbers(pc.list_flatten(column)), np.cumsum(lengths) - lengths
    if width == 0:
        return Block.joined([])
    windows = np.lib.stride_tricks.sliding_window_view(flat, width)

    def read(rows: Ints | slice) -> Matrix:
        whole = lengths[rows] == width  # a list of another length counts as missing
        values: Matrix = windows[np.where(whole, starts[rows], 0)].astype(np.float32, copy=False)
        values[~whole] = np.nan
        return values

    return embedding_block([f"{name}[{i}]" for i in range(width)], read, sample)


def _time_block(name: str, column: pa.ChunkedArray, sample: Ints) -> Block:
    kind = column.type
    if not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        ticks = column.cast(pa.int32() if kind.bit_width == 32 else pa.int64())
        return number_block({name: ticks}, sample)
    zone = getattr(kind, "tz", None)
    seconds = to_numbers(column.cast(pa.timestamp("s", zone), safe=False).cast(pa.int64()))
    parts = {
        name: seconds,
        f"{name}: weekday": (seconds // _DAY + 3) % 7,
        f"{name}: hour": seconds % _DAY / 3600,
    }
    return number_block({key: pa.array(values) for key, values in parts.items()}, sample)


def _text_blocks(name: str, column: pa.ChunkedArray, sample: Ints) -> list[Block]:
    """Categories, or free text when the values are many and have several words."""
    seen = texts(column.take(sample[:: len(sample) // 2_000 + 1]))
    seen = seen.filter(pc.not_equal(seen, ""))
    if len(seen.unique()) > min(len(seen) / 4, 200) and len(words_of(seen)[0]) >= 2 * len(seen):
        return [text_block(name, column, sample)]
    values, index = distinct(column)
    counts = np.bincount(index[sample], minlength=len(values))
    common = np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]
    common = common[(counts[common] >= max(2, len(sample) / 1000)) & (counts[common] < len(sample))]
    shares = (counts[common] / len(sample)).astype(np.float32)
    if len(common) == 2 and counts[common].sum() == len(sample):  # one says it all
        common, shares = common[1:], shares[1:]
    labels = [f"{name}={text or '(missing)'}" for text in texts(values.take(common)).to_pylist()]
    blocks = [Block(tuple(labels), lambda rows: (index[rows, None] == common) - shares)]
    if np.count_nonzero(counts) > _MAX_CATEGORIES:
        # Once in the sample is as good as never: a row must not count as evidence of itself.
        frequency = pa.array(np.log(np.maximum(counts, 1))[index])
        blocks.append(number_block({f"{name}: frequency": frequency}, sample))
    return blocks
