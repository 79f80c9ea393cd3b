"""A study's rows, frames and fits as arrays. They are only ever appended, so they can be kept."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.roles.outputs import main_outputs, read_outputs, read_weight
from fewlabels.questions.base import BadLabel, LabelType
from fewlabels.records import (
    Bools,
    Cache,
    Cells,
    Code,
    Features,
    Fit,
    Floats,
    Frame,
    Ints,
    Label,
    Outputs,
    cached,
    is_cant_tell,
)
from fewlabels.store import designs, rows
from fewlabels.store.database import Database
from fewlabels.store.parts import PoolPart, read_parts
from fewlabels.store.settings import Settings, read_all_settings, read_settings
from fewlabels.values.credentials import masked
from fewlabels.values.paths import split_path, typed_fields
from fewlabels.values.text import as_text, parse_label, quoted, texts

if TYPE_CHECKING:
    from fewlabels.pool.features.build import FittedFeatures

T = TypeVar("T")
CACHED_FITS, SMALL_FIT_ROWS = 40, 10_000


class Kept:
    """What has been read from one file, which all views of that file share."""

    def __init__(self, database: Database, from_rows: Cache | None = None) -> None:
        # Studies of equal rows may share it.
        self.from_rows = {} if from_rows is None else from_rows
        self.own: Cache = {}  # frames and verdicts
        self._fit = lru_cache(CACHED_FITS)(lambda number: designs.read_fit(database, number))
        self._small_fits: dict[int, Fit] = {}
        self.correction = lru_cache(4)(lambda number: designs.read_correction(database, number))

    def fit(self, number: int) -> Fit:
        """A pool that grew has a small fit for each day, and an estimate reads them all."""
        fit = self._small_fits.get(number) or self._fit(number)
        if fit.rows is not None and len(fit.rows) <= SMALL_FIT_ROWS:
            self._small_fits[number] = fit
        return fit


class StudyRows:
    """As the file has them now. A `Snapshot` holds them to one moment."""

    def __init__(self, database: Database, kept: Kept) -> None:
        self._database, self._kept = database, kept

    @property
    def settings(self) -> Settings:
        return read_settings(self._database)

    @property
    def n_rows(self) -> int:
        return rows.count_rows(self._database)

    @property
    def n_frames(self) -> int:
        return designs.count_frames(self._database)

    @property
    def column_names(self) -> list[str]:
        return rows.column_names(self._database)

    @property
    def label_type(self) -> LabelType:
        return self.settings.label_type

    @property
    def all_settings(self) -> list[Settings]:
        """Those of each of the study's questions, of which `settings` are one's."""
        return read_all_settings(self._database)

    @property
    def question_names(self) -> list[str]:
        """Empty for a study that was not given questions."""
        return [one.question for one in self.all_settings if one.question]

    @property
    def model_names(self) -> list[str]:
        return [model.prediction for model in self.settings.roles.models]

    def remembered(self, name: Hashable, make: Callable[[], T], *depends_on: Any) -> T:
        """Something that depends on the rows, and on these alone."""
        return cached(self._kept.from_rows, name, (self.n_rows, *depends_on), make)

    def column(self, name: str) -> pa.ChunkedArray:
        """A stored column, or a field of one by its dotted path."""

        def read() -> pa.ChunkedArray:
            whole, path = split_path(name, self.column_names) or (name, "")
            if not path:
                column = rows.read_column(self._database, name, self.n_rows)
                settings = self.settings
                spared = {*settings.roles.kept_as_given, *settings.label_type.shown_columns}
                is_plain = settings.is_masked or name in (*spared, settings.pool_id)
                return column if is_plain else masked(column, name)
            return typed_fields(self.column(whole), [path], ".")[0]

        return self.remembered(("column", name), read)

    def schema(self) -> pa.Schema:
        return self.take([], self.column_names).schema

    def take(self, numbers: Sequence[int] | Ints, names: Sequence[str]) -> pa.Table:
        indices = pa.array(numbers, pa.int64())
        return pa.table({name: self.column(name).take(indices) for name in names})

    def flat(self, name: str) -> pa.ChunkedArray:
        """A column with one value a cell, though it be stored as a list for each group."""
        is_listed = name in self.label_type.member_columns
        return pc.list_flatten(self.column(name)) if is_listed else self.column(name)

    def places(self) -> tuple[list[Sequence[int | None]], list[int]]:
        """Those of each row's members, and where each row starts in a `flat` column of theirs."""

        def read() -> tuple[list[Sequence[int | None]], list[int]]:
            places = self.label_type.places(self.column(self.settings.pool_id))
            return places, [0, *accumulate(map(len, places))]

        return self.remembered("places", read)

    def index_of(self, name: str) -> dict[str, int]:
        """From the text (see `as_text`) of each id in a `flat` column to its position."""

        def index() -> dict[str, int]:
            return {text: at for at, text in enumerate(texts(self.flat(name)).to_pylist()) if text}

        return self.remembered(("index", name), index)

    def rows_by_id(self) -> dict[str, int]:
        return self.index_of(self.settings.roles.id)

    @property
    def ids_are_positions(self) -> bool:
        """Whether the pool had no id column."""
        return self.settings.origin.ids_are_positions

    def locate(self, id_: Any) -> tuple[int, int | None] | None:
        """The row that has this id of the pool's, and which of its members has it."""

        def read() -> tuple[dict[str, int], bool, list[Sequence[int | None]], list[int]]:
            name = self.settings.pool_id
            return self.index_of(name), pa.types.is_integer(self.flat(name).type), *self.places()

        index, are_integers, places, starts = self.remembered("locate", read)
        at = index.get(as_text(id_))
        if at is None and are_integers:  # pandas saves 101 beside a gap as "101.0"
            at = index.get(as_text(parse_label(id_)))
        if at is None:
            return None
        row = bisect_right(starts, at) - 1
        return row, places[row][at - starts[row]]

    def is_outside(self) -> Bools:
        """Which rows are not the pool's. Their labels help to choose rows, and never count."""
        return self.remembered(
            "outside", lambda: rows.read_positions(self._database)[: self.n_rows] < 0
        )

    def parts(self) -> list[PoolPart]:
        """Those that were added to the pool."""
        return self.remembered("parts", lambda: read_parts(self._database, self.n_rows))

    def label(self, code: Code) -> Label | None:
        return self.label_type.label(code)

    def cells(self, row: int) -> Cells:
        return lambda name: self.column(name)[row].as_py()

    def code(self, row: int, label: Any, place: str, member: int | None = None) -> Code:
        """The code of a label that was given at that place for this row, or for a member of it."""
        try:
            return self.label_type.of_pool_rows.code_on(label, self.cells(row))
        except BadLabel as error:
            id_ = self.cells(row)(self.settings.pool_id)
            id_ = id_ if member is None else id_[member]
            raise error.at(self.label_type.fault_at.format(place=place, id=quoted(id_))) from None

    def words(self, row: int, code: Code, member: int | None = None) -> str:
        label_type = self.label_type if member is None else self.label_type.of_pool_rows
        return "can't tell" if is_cant_tell(code) else label_type.words(code, self.cells(row))

    def outputs(self, model: int = 0) -> Outputs:
        roles, label_type = self.settings.roles, self.label_type
        roles = replace(roles, models=roles.models[model : model + 1])

        def read() -> Outputs:
            outputs = main_outputs(self.column, roles, label_type)
            if not (roles.models and (model or self._database.question)):
                return outputs  # the frame is drawn by it
            return replace(
                outputs, most_predicted=label_type.most_predicted(roles.models[0].counts)
            )

        return self.remembered(
            ("outputs", self.settings.question, model), read, label_type, roles.models
        )

    def other_outputs(self) -> list[tuple[LabelType, list[Outputs]]]:
        """What the models and judges of each other question have said."""
        others = (one for one in self.all_settings if one.question != self.settings.question)
        return [
            (one.label_type, [read_outputs(self.column, m, one.label_type) for m in models])
            for one in others
            if (models := one.roles.models)
        ]

    def weight(self) -> Floats:
        name = self.settings.roles.weight
        return self.remembered(
            "weight",
            # Outside rows need no weight of their own.
            lambda: read_weight(self.column(name).fill_null(1)) if name else np.ones(self.n_rows),
        )

    def hint(self) -> Floats | None:
        name, label_type = self.settings.roles.hint, self.label_type
        if name is None:
            return None
        return self.remembered(
            ("hint", name), lambda: label_type.code_guesses(self.column(name)), label_type
        )

    def feature_maker(self) -> FittedFeatures:
        """Fitted on the first rows, so that later rows change no earlier row's features."""
        from fewlabels.pool.features.build import fit_features

        names, first = self.settings.roles.features, rows.count_first_rows(self._database)
        fit = partial(
            fit_features, partial(rows.read_column, self._database, n_rows=first), names, first
        )
        return cached(self._kept.from_rows, "feature maker", (names, first), fit)

    def carried_features(self) -> list[tuple[slice, Floats]]:
        """Rows of earlier pools, which have only these. The last entry is the share missing."""
        return list(rows.read_features(self._database, self.n_rows))

    def features(self) -> Features:
        def build() -> Features:
            n_rows = self.n_rows
            features = self.feature_maker().apply(
                lambda name: rows.read_column(self._database, name, n_rows), n_rows
            )
            for which, given in self.carried_features():
                if given.shape[1] == len(features.names) + 1:  # or another release made them
                    features.values[which] = given[:, :-1]
                    features.missing_share[which] = given[:, -1]
            return features

        return self.remembered("features", build)

    def method_cache(self) -> dict[str, Any]:
        settings, n_frames = self.settings, self.n_frames
        return self.remembered(
            ("method", settings.question), dict, settings.roles, settings.label_type, n_frames
        )

    def frame(self, number: int | None = None) -> Frame:
        """A frame by its number, or the current one."""
        n_rows, index = self.n_rows, self.n_frames - 1 if number is None else number
        read = partial(designs.read_frame, self._database, index, n_rows)
        return cached(self._kept.own, index, n_rows, read)

    def fit(self, number: int) -> Fit:
        """As stored: rows added since are not in it."""
        return self._kept.fit(number)
