"""The first step of a scan: check the ids and the model's columns, and count the rows by bin."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.origin import KeyColumns
from fewlabels.pool.roles.scores import finite_range
from fewlabels.pool.sampling.strata import N_BINS, bins_of
from fewlabels.pool.sources.parts import Part, Pool
from fewlabels.pool.sources.scan import Batches, Scanner
from fewlabels.questions.base import LabelType, Scanned
from fewlabels.questions.naming import too_many_classes
from fewlabels.records import Bools, Floats, Ints, Label, NamedColumns
from fewlabels.values import limits
from fewlabels.values.columns import all_match, counted_texts, placing, refuse_first, to_numbers
from fewlabels.values.paths import column_at
from fewlabels.values.text import INTEGER, is_text, match_class, text_list, texts

_SIGNED_EVERY = 1 << 12  # a file's first ids enter its signature, and then one in this many
N_BUCKETS = 1 << 16  # pairs are counted by a hash, as thousands of classes make millions
ENOUGH_ROWS = 100  # of a pair, in a frame that only samples it


@dataclass(frozen=True)
class Keys(KeyColumns):
    label_type: LabelType

    @classmethod
    def of(cls, columns: KeyColumns, label_type: LabelType) -> Keys:
        return cls(**vars(columns), label_type=label_type)

    def read(self, batch: pa.RecordBatch, decimal: str | None) -> Scanned:
        """With the number to band by as the amounts."""
        score = None
        if self.score is not None:
            score = to_numbers(batch[self.score], decimal, name=self.score)
        for name in self.proba:
            chance = to_numbers(batch[name], decimal, name=name)
            score = chance if score is None else np.fmax(score, chance)
        if self.threshold is not None and score is not None:
            missing = (
                f'the score in "{self.score}" is missing, so the threshold gives no prediction'
            )
            refuse_first(np.isnan(score), f"{missing}. Fill it in, or remove the row.")
            return Scanned(
                pa.array([False, True]), (score >= self.threshold).astype(np.int32), score
            )
        if self.prediction is None:
            return Scanned(pa.array([""]), np.zeros(batch.num_rows, np.int32), score)
        found = self.label_type.scan_predictions(batch[self.prediction], self.prediction, decimal)
        return found._replace(amounts=score) if found.amounts is None else found


def check_roles(rows: pa.Table, named: NamedColumns, decimal: str | None) -> None:
    """Refuses a cell that its column's role rules out."""
    for role, name in named.role_columns():
        if role.holds == "amounts":
            amounts = to_numbers(column_at(rows, name), decimal, name=name)
            problem = f'the {role.name} in "{name}" is missing, negative or infinite.'
            refuse_first(
                ~(amounts >= 0) | np.isinf(amounts), f"{problem} Give a number, 0 or more."
            )
        elif role.holds == "names":
            problem = f'"{name}" names no {role.name}. Fill it in, or remove the row.'
            refuse_first(np.asarray(pc.equal(texts(rows[name]), "")), problem)


@dataclass
class Survey:
    """What some rows hold. Positions count from the first of them."""

    n_rows: int = 0
    counts: dict[str, Ints] = field(default_factory=dict)  # by the main prediction and bin
    predicted: dict[Label, int] = field(default_factory=dict)  # each value's first position
    span: tuple[float, float] = (np.inf, -np.inf)  # of the finite scores
    total_weight: float = 0.0
    weight_counts: Ints = field(default_factory=lambda: np.zeros(N_BINS, np.int64))  # by bin
    integer_ids: bool = True  # whether every id that is text reads back from an integer
    apart: list[Ints] = field(default_factory=list)  # positions of the rows that are in no count
    pairs: Any = 0  # the rows in each of the `pair_buckets`, if there are later models
    by_model: dict[str, Counter[str]] = field(default_factory=dict)  # later models' predictions
    signature: int = 0  # of ids, predictions and bins: tells a changed file

    def add(self, later: Survey) -> None:
        for key, count in later.counts.items():
            self.counts[key] = self.counts[key] + count if key in self.counts else count
        for value, position in later.predicted.items():
            self.predicted.setdefault(value, self.n_rows + position)
        self.span = min(self.span[0], later.span[0]), max(self.span[1], later.span[1])
        self.total_weight += later.total_weight
        self.weight_counts += later.weight_counts
        self.integer_ids &= later.integer_ids
        self.apart += [self.n_rows + positions for positions in later.apart]
        self.pairs += later.pairs
        for name, counts in later.by_model.items():
            self.by_model.setdefault(name, Counter()).update(counts)
        self.signature = (self.signature + later.signature) % 2**64
        self.n_rows += later.n_rows

    def rows_by_prediction(self) -> Counter[str]:
        return Counter({text: int(count.sum()) for text, count in self.counts.items()})

    def certain(self, ids: Sequence[str], keys: Keys) -> Ints:
        """The positions of the rows with these ids, and of any others that were set apart."""
        named = np.array([] if keys.id else SoughtIds(ids).integers, np.int64)
        return np.unique(np.concatenate([named[(named >= 0) & (named < self.n_rows)], *self.apart]))


@dataclass(frozen=True)
class Surveyor:
    keys: Keys
    sought: Sequence[str] = ()  # ids whose rows are set apart
    other_predictions: Sequence[str] = ()
    named: NamedColumns = field(default_factory=NamedColumns)
    heavy: float = np.inf  # rows of this weight or more are set apart too
    rare_pairs: tuple[int, ...] = ()  # and so are the rows in these buckets

    def survey(self, pool: Pool, scanner: Scanner) -> tuple[Pool, Survey, dict[str, int]]:
        """The pool with its parts counted, what it holds, and each file's signature."""
        checked = [name for role, name in self.named.role_columns() if role.holds]
        names = [*self.keys.names(), *self.other_predictions, *checked]
        total, n_rows = Survey(), []
        signatures: dict[str, int] = {}
        schema = pool.select(names)
        with closing(scanner.map(self._survey_part, pool, schema, "Counting")) as results:
            for survey, part in zip(results, pool.parts, strict=True):
                total.add(survey)
                n_rows.append(survey.n_rows)
                signatures[part.name] = (signatures.get(part.name, 0) + survey.signature) % 2**64
                if len(total.predicted) > limits.MAX_CLASSES:
                    raise too_many_classes(part.name)
        if not total.n_rows:
            raise FewlabelsError(f"{pool.name}: it has no rows. Give a pool with at least one.")
        return pool.counted(n_rows), total, signatures

    def _survey_part(self, part: Part, batches: Batches) -> Survey:
        total = Survey()
        for start, batch in batches:
            with placing(partial(part.place, first=start)):
                total.add(self._survey_batch(batch, part, part.first_in_file + start, total))
            if len(total.predicted) > limits.MAX_CLASSES:
                raise too_many_classes(part.name)
        return total

    def _survey_batch(
        self, batch: pa.RecordBatch, part: Part, first: int, so_far: Survey
    ) -> Survey:
        found = Survey(batch.num_rows)
        values, index, score, _ = main = self.keys.read(batch, part.decimal)
        label_type, scanned = self.keys.label_type, [main]
        names, apart = text_list(values), np.zeros(batch.num_rows, bool)
        for name in self.other_predictions:
            scanned.append(other := label_type.scan_predictions(batch[name], name, part.decimal))
            buckets = pair_buckets(names, index, score, other, name)
            found.pairs += np.bincount(buckets, minlength=N_BUCKETS)
            found.by_model[name] = counted_texts(other.groups, other.of_row)
            apart |= np.isin(buckets, self.rare_pairs)
        for one in scanned:
            if len(one.labels) > limits.MAX_CLASSES:
                raise too_many_classes(part.name)
            if not so_far.predicted.keys() >= set(one.labels):
                for label, row in one.first_rows().items():
                    found.predicted.setdefault(label, row)
        for name in filter(None, [self.keys.prediction, *self.other_predictions]):
            found.predicted = label_type.listed_classes(batch[name], name) | found.predicted
        cells = index * np.intp(N_BINS)
        if score is not None:
            cells += bins_of(score)
            found.span = finite_range(score)
        counts = np.bincount(cells, minlength=len(names) * N_BINS)
        ids = None
        check_roles(batch, self.named, part.decimal)
        if self.named.weight is not None:
            weight = to_numbers(batch[self.named.weight], part.decimal)
            found.total_weight = float(weight.sum())
            found.weight_counts += np.bincount(bins_of(weight), minlength=N_BINS)
            apart |= weight >= self.heavy
        if self.keys.id is not None:
            ids = self._check_ids(batch[self.keys.id], found)
            if self.sought:
                apart |= self._sought.among(ids)
        found.signature = _signature(names, cells, counts, ids, first)
        if apart.any():
            found.apart = [np.flatnonzero(apart)]
            counts -= np.bincount(cells[apart], minlength=len(counts))
        for name, count in zip(names, counts.reshape(-1, N_BINS), strict=True):
            found.counts[name] = found.counts.get(name, 0) + count
        return found

    def _check_ids(self, ids: pa.Array, found: Survey) -> pa.Array:
        """The ids as integers or as text."""
        if not pa.types.is_integer(ids.type):
            ids = texts(ids)
            found.integer_ids = all_match(ids, INTEGER)
        missing = pc.equal(ids, "") if is_text(ids.type) else ids.is_null()
        if missing.true_count:
            problem = f'the id in "{self.keys.id}" is missing. Give the row one, or remove it.'
            refuse_first(missing.to_numpy(zero_copy_only=False), problem)
        return ids

    @cached_property
    def _sought(self) -> SoughtIds:
        return SoughtIds(self.sought)


class SoughtIds:
    """Ids as text, ready to be looked for in columns of any type."""

    def __init__(self, ids: Sequence[str]) -> None:
        matches = (re.fullmatch(r"(0|-?[1-9][0-9]{0,18})(\.0)?", text) for text in ids)
        whole = [int(match[1]) for match in matches if match]
        self.integers = pa.array([n for n in whole if -(2**63) <= n < 2**63], pa.int64())
        self._texts = pa.array(ids, pa.string())

    def among(self, ids: pa.Array) -> Bools:
        if pa.types.is_integer(ids.type) and ids.type != pa.uint64():
            return np.asarray(pc.is_in(ids.cast(pa.int64()), self.integers))
        return np.asarray(pc.is_in(texts(ids), self._texts))


def _signature(
    names: Sequence[str], cells: Ints, counts: Ints, ids: pa.Array | None, first: int
) -> int:
    """A sum over rows, so that it is the same however a file is cut into batches.

    Every row adds its prediction and bin. Some add their place and id too, which tells the order.
    """
    marks = np.outer(_checksums(names) + 1, np.arange(1, N_BINS + 1)).ravel()
    signed = np.union1d(
        np.arange(min(len(cells), _SIGNED_EVERY - first)),
        np.arange(-first % _SIGNED_EVERY, len(cells), _SIGNED_EVERY),
    )
    placed = marks[cells[signed]]
    if ids is not None:
        placed += _checksums(text_list(ids.take(signed)))
    return (int(marks @ counts) + int(placed @ (first + 1 + signed))) % 2**64  # as they wrap


def _checksums(names: Sequence[str]) -> Ints:
    return np.array([zlib.crc32(name.encode()) for name in names], np.int64)


def pair_buckets(
    first: Sequence[str], of_row: Ints, amounts: Floats | None, later: Scanned, name: str
) -> Ints:
    """For each row, by its two predictions or, if they are amounts, by their difference."""
    own = _checksums([f"{name}:{text}" for text in text_list(later.groups)])[later.of_row]
    if later.amounts is not None:
        own = own + bins_of(later.amounts if amounts is None else later.amounts - amounts)
    buckets: Ints = (own + 31 * _checksums(first)[of_row]) % N_BUCKETS
    return buckets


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
