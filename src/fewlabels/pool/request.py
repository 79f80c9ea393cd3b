"""What a study asks of a pool, and what it gets."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import pyarrow as pa

from fewlabels.origin import Origin, ReadOptions
from fewlabels.pool.sources.parts import Pool
from fewlabels.questions.base import LabelType
from fewlabels.questions.classes import Classes
from fewlabels.records import Frame, Ints, Label, NamedColumns, Roles, ScoreKind

FRAME_BYTES = 256 << 20
_FEWEST_FRAME_ROWS = 100


def default_frame_size(row_bytes: float, label_types: Iterable[LabelType] = ()) -> int:
    most = min((one.frame_rows for one in label_types), default=Classes.frame_rows)
    return max(_FEWEST_FRAME_ROWS, min(most, int(FRAME_BYTES / row_bytes)))


@dataclass(frozen=True)
class PoolRequest(ReadOptions, NamedColumns):
    """The user's arguments. None means "find out"."""

    predictions: Sequence[str] = ()  # the first is the main model, to which the score belongs
    judges: Sequence[str] = ()  # with no other model, the score belongs to the first of them
    model_metric: str | None = "accuracy"  # one that needs a model, where no judge serves as one
    finds_model: bool = True  # a column called "prediction" is a model, if no other is named
    group: str | None = None
    ranks: Sequence[str] = ()
    score: str | None = None
    score_kind: ScoreKind | None = None
    threshold: float | None = None
    features: Sequence[str] | None = None
    show: Sequence[str] | None = None
    # Set if `show` is an earlier study's: those of it that were shown though they tell an output.
    chosen: Sequence[str] | None = None
    keep: Sequence[str] = ()
    aim_by: Sequence[str] = ()
    optional: Sequence[str] = ()  # of the columns named here, those that the pool may lack
    classes: Sequence[Label] | None = None
    pos_label: Label | None = None
    label_type: LabelType = field(default_factory=Classes)  # as yet without its classes
    inherits_synonyms: bool = False  # those of the label type are an earlier study's
    infers_label_type: bool = False  # predictions that are lists may still change it
    frame_size: int | None = None
    seed_ids: Sequence[Any] = ()  # these rows join the frame as CERTAIN, where the pool has them
    rng: int = 0
    model: Any = None  # an estimator or function, to run on the frame's rows
    scheduler: Any = None  # a Dask client, or a scheduler's address
    progress: bool = False
    rereads_index: bool = False  # the method reads an index again as it learns: small frames
    question: str | None = None  # its name. A question's outputs are never found by a usual name.
    other_questions: Sequence[PoolRequest] = ()  # which share the frame that is made for this one

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**{one.name: getattr(self, one.name) for one in fields(ReadOptions)})

    @property
    def claimed(self) -> list[str]:
        """Columns that are taken for no score, whatever their names."""
        return [*(self.features or ()), *self.columns_with()]

    def without(self, absent: Collection[str]) -> PoolRequest:
        def kept(names: Sequence[str]) -> list[str]:
            return [name for name in names if name not in absent]

        has_score = self.score not in absent
        lacking: Any = {r.name: None for r, n in self.role_columns() if r.is_output and n in absent}
        return replace(
            self,
            predictions=kept(self.predictions),
            features=self.features and kept(self.features),
            show=self.show and kept(self.show),
            keep=kept(self.keep),
            score=self.score if has_score else None,
            score_kind=self.score_kind if has_score else None,
            **lacking,
        )


@dataclass(frozen=True)
class FrameTable:
    """A frame's rows as one question reads them."""

    table: pa.Table  # in the pool's order, with every column that has a role
    roles: Roles
    label_type: LabelType
    positive: int | None
    notes: tuple[str, ...]  # what the user should hear about the pool


@dataclass(frozen=True)
class PoolSample(FrameTable):
    positions: Ints  # of the table's rows in the pool
    frame: Frame
    origin: Origin
    pool_columns: tuple[str, ...] = ()
    pool: Pool | None = None  # as it was scanned; None for an index
    other_questions: tuple[PoolSample, ...] = ()  # read their roles, label type and positive class

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.label_type.classes
