"""Feature columns of any type, as a narrow matrix of numbers for the methods to learn from.

A plain column has a variance of 1; the columns of an embedding share one scale, which keeps its
geometry.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.features.blocks import (
    SAMPLE_ROWS,
    Block,
    Matrix,
    embedding,
    evenly,
    joined,
    list_items,
    narrowed,
    side_by_side,
)
from fewlabels.pool.features.categories import category_blocks
from fewlabels.pool.features.numbers import Number, amount, aspects_of_time, standardised
from fewlabels.pool.features.text import text_block
from fewlabels.pool.features.words import words_of
from fewlabels.pool.roles.visible import component_families
from fewlabels.records import Features, Ints
from fewlabels.values.columns import ColumnOf, is_embedding, is_list, is_number
from fewlabels.values.nested import JSON, is_time
from fewlabels.values.text import is_text, texts

MAX_WIDTH = 160
_FEWEST_COMPONENTS = 4


@dataclass(frozen=True)
class FittedFeatures:
    """What was learned of some columns: their scales, categories and vocabularies."""

    columns: tuple[str, ...]  # those that `apply` reads, which must be typed as they were
    blocks: tuple[Block, ...]

    def apply(self, column: ColumnOf, n_rows: int) -> Features:
        """The features of any table's rows. A row's do not depend on the other rows."""
        column, names = cache(column), joined(self.blocks).names
        matrix, first = np.empty((n_rows, len(names)), np.float32), 0
        for block in self.blocks:
            read, out = block.reader(column), matrix[:, first : first + len(block.names)]
            for start in range(0, n_rows, SAMPLE_ROWS):
                rows = slice(start, min(start + SAMPLE_ROWS, n_rows))
                out[rows] = read(rows)
            first += out.shape[1]
        missing = np.zeros(n_rows, np.float32)
        for name in self.columns:
            missing += column(name).is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
        return Features(matrix, names, missing / np.float32(max(len(self.columns), 1)))


def fit_features(column: ColumnOf, names: Sequence[str], n_rows: int) -> FittedFeatures:
    """Every statistic comes from the first `n_rows` rows."""
    column, sample, used = cache(column), evenly(n_rows), []
    blocks: list[Block] = []
    numbers: dict[str, Number] = {}
    for name in names if n_rows else ():
        kind = column(name).type
        if is_number(kind) or pa.types.is_boolean(kind):
            numbers[name] = amount(name)
        elif found := _blocks_of(name, column, sample):
            blocks += found
        else:
            continue
        used.append(name)
    for family in component_families(list(numbers)):
        raw = side_by_side(family)
        if _is_one_embedding(raw.reader(column)(sample[evenly(len(sample), 1_000)])):
            blocks.append(embedding(raw, column, sample))
            for name in family:
                del numbers[name]
    if numbers:
        blocks.insert(0, standardised(numbers, column, sample))
    blocks = _within_width([block for block in blocks if block.names], column, sample)
    return FittedFeatures(tuple(used), tuple(blocks))


def _blocks_of(name: str, column: ColumnOf, sample: Ints) -> list[Block]:
    kind = column(name).type
    if is_time(kind):
        return [standardised(aspects_of_time(name, kind), column, sample)]
    if is_embedding(kind):
        return [embedding(list_items(name, column, sample), column, sample)]
    if is_list(kind) and is_text(kind.value_type):
        return [text_block(name, "whole", column, sample)]
    if kind == JSON or (is_list(kind) and pa.types.is_struct(kind.value_type)):
        return [text_block(name, piece, column, sample) for piece in ("earlier", "last")]
    if not (is_text(kind) or pa.types.is_dictionary(kind)):
        return []
    if _is_free_text(texts(column(name).take(sample[:: len(sample) // 2_000 + 1]))):
        return [text_block(name, "whole", column, sample)]
    return category_blocks(name, column, sample)


def _is_free_text(seen: pa.Array) -> bool:
    """As against categories: the values are many, and have several words."""
    seen = seen.filter(pc.not_equal(seen, ""))
    return len(seen.unique()) > min(len(seen) / 4, 200) and len(words_of(seen)[0]) >= 2 * len(seen)


def _within_width(blocks: list[Block], column: ColumnOf, sample: Ints) -> list[Block]:
    """Narrows the widest blocks to an equal share; or all as one, if there are very many."""
    widths = np.array([len(block.names) for block in blocks])
    if widths.sum() <= MAX_WIDTH:
        return blocks
    share = max(k for k in range(MAX_WIDTH + 1) if np.minimum(widths, k).sum() <= MAX_WIDTH)
    if share < _FEWEST_COMPONENTS:
        return [narrowed(joined(blocks), MAX_WIDTH, column, sample)]
    return [narrowed(block, share, column, sample) for block in blocks]


def _is_one_embedding(values: Matrix) -> bool:
    """Numbered columns may as well be unrelated amounts, with units and tails of their own."""
    known = np.where(np.isfinite(values), values, 0).astype(np.float64)
    distance = np.abs(known - known.mean(axis=0))
    spread = np.sqrt(np.square(distance).mean(axis=0))
    if not (varies := spread > 0).any():
        return False
    tails = spread[varies] / distance.mean(axis=0)[varies]  # 1.25 for a normal distribution
    return bool(spread.max() < 30 * np.median(spread[varies]) and np.median(tails) < 2)
