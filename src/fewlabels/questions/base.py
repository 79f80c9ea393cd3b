"""What the rest of the project may ask of a label type.

Inside a study a label is its code: a number or a `Compound`, and `CANT_TELL` for "can't tell".
"""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.questions.uses import NEED_CLASSES, NEED_ONE_NUMBER, Refusals, Use
from fewlabels.records import (
    CANT_TELL,
    Beliefs,
    Bools,
    Cells,
    Code,
    Codes,
    Compound,
    Floats,
    Ints,
    Label,
    ModelColumns,
    Outputs,
    Tally,
    is_cant_tell,
)
from fewlabels.values.columns import CellError, Column, ColumnOf
from fewlabels.values.text import as_text, fold, listed, match_class, quoted
from fewlabels.values.verdicts import readings

CANT_TELL_MARK = "?"  # as people type it
_CANT_TELL_WORDS = (CANT_TELL_MARK, "can't tell", "can\u2019t tell", "cant tell", "cannot tell")
_LONGEST = 200  # characters of a label within a text
MOST_INDICATORS = 32  # see `LabelType.indicators`
FIRST_ERRORS = "Of the {n:,} errors among the labeled rows, these are "

Control = Literal["choice", "number", "scale", "tags", "spans", "group", "text"]


class BadLabel(Exception):
    """A label that the study cannot take. The caller knows where it was given."""

    def __init__(self, problem: str, remedy: str, for_labeler: str | None = None) -> None:
        super().__init__(problem, remedy, for_labeler)
        self.problem, self.remedy = problem, remedy
        self.for_labeler = for_labeler or f"{problem} {remedy}"  # who has no command line

    def in_predictions(self, row: int, name: str) -> CellError:
        return CellError(row, f'in column "{name}", {self.problem} {self.remedy}')

    def at(self, place: str) -> FewlabelsError:
        return FewlabelsError(f"{place}: {self.problem} {NOTHING_RECORDED}\n{self.remedy}")


class Scanned(NamedTuple):
    """A batch of predictions, as a scan counts them."""

    groups: pa.Array  # each has strata of its own
    of_row: Ints  # an index into `groups`
    amounts: Floats | None  # what to band a group by, in place of the score
    labels: Sequence[Label] = ()  # the class that each group is, if groups are classes

    def first_rows(self) -> dict[Label, int]:
        firsts = np.unique(self.of_row, return_index=True)[1] if self.labels else ()
        return dict(zip(self.labels, map(int, firsts), strict=True))


class Seen(NamedTuple):
    """What a pool and the user's arguments say of a new study's classes."""

    predicted: Mapping[Label, int]  # each value's first position
    n_rows: Mapping[str, int]  # by the main model's prediction
    is_untyped: bool  # the predictions come from a text file
    proba: Sequence[str]  # the classes that there are probabilities of
    verdicts: Mapping[str, Column]  # of each judge
    classes: Sequence[Label] | None
    pos_label: Label | None
    threshold: float | None
    place: Callable[[int], str]


class SheetCell(NamedTuple):
    """Where a label is typed in a workbook. As text, 007, 1-2 or +1 stays as it is typed."""

    width: int = 40
    number_format: str = "@"
    check: str = ""  # a kind of validation in XlsxWriter, whose formula has {cell} or {names}
    formula: str = ""
    action: str = ""  # that would pass it


def is_blank(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    return label is None or (isinstance(label, float | np.floating) and math.isnan(label))


def says_cant_tell(label: Any) -> bool:
    return isinstance(label, str) and fold(label) in _CANT_TELL_WORDS


def same_code(first: Code, second: Code) -> bool:
    return bool(first == second or (is_cant_tell(first) and is_cant_tell(second)))


@dataclass(frozen=True)
class LabelType(ABC):
    """The defaults suit a label that is typed as a text, and coded as a `Compound`.

    Until a pool has been read, a type that has classes has none in `classes`.
    """

    classes: tuple[Label, ...] = ()  # new ones are appended
    removed: tuple[int, ...] = ()  # classes that keep their place, so that no code changes
    # Other values, each with the label that it means, or with `CANT_TELL_MARK` for none.
    synonyms: dict[str, str] = field(default_factory=dict, hash=False, kw_only=True)

    name: ClassVar[str]  # as a study stores it
    study_kind: ClassVar[str]  # as in "This study is a regression"
    control: ClassVar[Control] = "text"  # what a labeler answers with
    unfit: ClassVar[Refusals] = NEED_CLASSES | NEED_ONE_NUMBER  # see `require`
    proba_prefixes: ClassVar[tuple[str, ...]] = ()  # of the columns with each class's probability
    fault_at: ClassVar[str] = "{place} (id {id})"  # where a bad label is said to be
    empty_label: ClassVar[str] = ""  # what an annotation with nothing in it says, if anything
    default_metric: ClassVar[str] = "accuracy"  # of a model
    label_metric: ClassVar[str] = ""  # the default where a study is about the labels themselves
    made_by: ClassVar[str] = ""  # the argument of `create_study` that it cannot do without
    unit: ClassVar[str] = "row"  # what is drawn
    frame_rows: ClassVar[int] = 30_000  # beliefs about a list cost many times a class's
    how_to_type: ClassVar[str] = ""  # for a labeler with a sheet, where that is not plain
    fewest_classes: ClassVar[int] = 1  # that leave a labeler a choice
    sheet_cell: ClassVar[SheetCell] = SheetCell()
    label_studio: ClassVar[dict[str, str]] = {"tag": "TextArea"}  # its control there
    has_bounded_errors: ClassVar[bool] = True
    ceiling_is: ClassVar[str] = "the most that one row's loss can be"
    errors_title: ClassVar[str] = "Some errors"  # of those that `rank_errors` puts first
    worst_case: ClassVar[str] = "all wrong"  # says that some rows have their `wrong_labels`

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest label, where labels are numbers."""
        return -math.inf, math.inf

    @property
    def is_typed_in_ascii(self) -> bool:
        return str(self.classes).isascii()

    @property
    def shown_columns(self) -> tuple[str, ...]:
        """Those that a label refers to. They are kept as they are, and labelers see them."""
        return ()

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of `create_study` that ask for such labels."""
        return {"label_type": self.name, "classes": self.offered or None}

    def require(self, use: Use, **words: Any) -> None:
        """Refuses what has no meaning for such labels. `words` fill in the refusal."""
        if refusal := self.unfit.get(use):
            words |= {"kind": self.study_kind, "nothing": NOTHING_RECORDED}
            raise FewlabelsError(refusal.format(**words))

    # The pool's rows within a study's row, its members. A plain row is its own only member.

    @property
    def of_pool_rows(self) -> LabelType:
        """The type of a member's label."""
        return self

    @property
    def member_columns(self) -> tuple[str, ...]:
        """Those that are stored as lists, with a value for each member."""
        return ()

    def pool_id(self, row_id: str) -> str:
        """The column that names the pool's rows, given the one that names the study's."""
        return row_id

    def places(self, ids: Column) -> list[Sequence[int | None]]:
        """Of each row's members, given the column `pool_id`. A plain row's place is None."""
        return [(None,)] * len(ids)

    def of_member(self, code: Code, place: int | None) -> Code:
        return code

    def from_members(self, codes: Codes, sizes: Sequence[int]) -> Codes:
        """A code for each row, from those of their members end to end."""
        return codes

    def with_column(self, name: str, values: Column, sizes: Sequence[int]) -> tuple[Self, Column]:
        """For a study that gets a value for each member: its label type, and what it stores."""
        return self, values

    def with_members(self, own: Outputs, model: ModelColumns, column: ColumnOf) -> Outputs:
        """A model's outputs for the study's rows, from its `own` for their members."""
        return own

    # Meeting a pool

    def with_text(
        self,
        texts: Callable[[], dict[str, Column]],
        predictions: Column,
        in_order: bool,
        place: str,
    ) -> Self:
        """With the column that labels refer to, going by the first cells of the pool's `texts`.

        `in_order` says that the user has listed those, the likeliest first.
        """
        return self

    def with_classes(self, seen: Seen) -> tuple[Self, int | None, list[str]]:
        """Also the positive class, and notes."""
        return self, None, []

    # One label

    def is_missing(self, label: Any) -> bool:
        return is_blank(label)

    def code(self, label: Any) -> Code:
        """The code of a label as a user gave it. Raises `BadLabel`."""
        if self.is_missing(label):
            raise BadLabel(
                "the label is missing.",
                f'Leave the row out, or answer "{CANT_TELL_MARK}" for "can\'t tell".',
            )
        return self._plain_code(label)

    def read(self, text: str) -> Code | None:
        """The code of the one label that a person's or a judge's text holds, if it holds one."""
        for group in readings(text):
            codes = set()
            for form in {form for form in group if 0 < len(form) < _LONGEST or self.synonyms}:
                with suppress(BadLabel):
                    codes.add(self._plain_code(form))
            if codes:
                return codes.pop() if len(codes) == 1 else None
        return None

    def _plain_code(self, label: Any) -> Code:
        try:
            return self._code(label := self.meant(label))
        except BadLabel:
            if says_cant_tell(label):
                return CANT_TELL
            raise

    def meant(self, value: Any) -> Any:
        """What it is a synonym of, or else itself."""
        if not self.synonyms or (index := match_class(value, list(self.synonyms))) is None:
            return value
        return list(self.synonyms.values())[index]

    def with_synonyms(self, synonyms: Any) -> Self:
        """From the user's `synonyms=`."""
        if not isinstance(synonyms, Mapping | None) or "" in map(as_text, synonyms or ()):
            raise FewlabelsError('synonyms= takes values with their labels, as in {"Y": "yes"}.')
        given = {as_text(k): as_text(v) or CANT_TELL_MARK for k, v in (synonyms or {}).items()}
        return replace(self, synonyms=self.synonyms | given) if given else self

    def check_synonyms(self) -> None:
        """Call once the classes are known. A label that meant another could never be given."""
        plain = replace(self.of_pool_rows, synonyms={})

        def is_label(text: str) -> bool:
            if plain.classes:
                return match_class(text, plain.classes) is not None
            return plain.read(text) is not None

        for value, label in self.synonyms.items():
            if is_label(value) and plain.has_bounded_errors:
                problem = f"{quoted(value)} is itself a label. Leave it out, or rewrite the file"
            elif not (is_label(label) or says_cant_tell(label)):
                problem = f"{quoted(label)} is no label of this study. Correct it"
                problem += f", or add it to the classes ({listed(plain.classes)})" * bool(
                    plain.classes
                )
            else:
                continue
            raise FewlabelsError(f"In synonyms= (--synonyms), {problem}.")

    def code_on(self, label: Any, row: Cells) -> Code:
        """As `code`, for a label that must also fit its row."""
        return self.code(label)

    def code_at(self, label: Any, place: str) -> Code:
        try:
            return self.code(label)
        except BadLabel as error:
            raise error.at(place) from None

    def label(self, code: Code) -> Label | None:
        """The label as the user knows it; None for "can't tell" and for no code."""
        return None if code is None or is_cant_tell(code) else self._label(code)

    def typed(self, code: Code) -> str:
        return CANT_TELL_MARK if (label := self.label(code)) is None else as_text(label)

    def words(self, code: Code, row: Cells) -> str:
        """The label as a person would write it."""
        return as_text(self._label(code))

    @abstractmethod
    def _code(self, label: Any) -> Code: ...

    @abstractmethod
    def _label(self, code: Code) -> Label: ...

    def stored(self, code: Code) -> Any:
        """As a cell of the study's file."""
        return code if is_cant_tell(code) else json.dumps(code.content)

    def from_stored(self, cell: Any) -> Code:
        content = json.loads(cell)
        return Compound(tuple(content) if isinstance(content, list) else content)

    def classes_in(self, label: Any) -> list[Any]:
        """The names in a label as a user gave it, before the classes are known."""
        return [label]

    def with_class(self, name: Any) -> Self:
        """With one more class, unless it has it already."""
        raise FewlabelsError(
            f"This study is {self.study_kind}, which has no classes to add to. {NOTHING_RECORDED}"
        )

    @property
    def offered_codes(self) -> Ints:
        return np.delete(np.arange(len(self.classes)), list(self.removed))

    @property
    def offered(self) -> tuple[Label, ...]:
        """The classes that a label may have."""
        return tuple(name for code, name in enumerate(self.classes) if code not in self.removed)

    def is_unsure(self, codes: Codes) -> Bools:
        """Which answers are "can't tell", wholly or in part."""
        unsure: Bools = is_cant_tell(codes)
        return unsure

    def completed(self, codes: Codes, candidates: Codes) -> Codes:
        """(candidates, rows): each candidate, with as much of its row's answer as is known."""
        return candidates

    def as_votes(self, codes: Codes) -> Floats:
        """Several people's answers for one row, with those that back each other made equal."""
        return codes

    def differences(self, label: Code, prediction: Code) -> list[tuple[str, str]]:
        """The two in matching pieces, where labels are texts."""
        return []

    def passing(self, labels: Codes, passes: Sequence[float]) -> Bools:
        """Which labels pass, given the codes of the user's `passes=`."""
        return np.isin(labels, passes)

    def passing_words(self, passes: Sequence[float]) -> str:
        return " or ".join(as_text(self.label(code)) for code in passes)

    def pass_codes(self, passes: Sequence[Any]) -> tuple[float, ...]:
        self.require("passes")
        codes = tuple(self.code_at(one, "passes") for one in passes)
        if not codes or any(map(is_cant_tell, codes)) or (codes[1:] and not self.classes):
            raise FewlabelsError(
                "passes takes the classes that pass, or the lowest rating that does."
            )
        return codes

    def reading_notes(self) -> list[str]:
        """What a reader must know to understand a figure about such labels."""
        return []

    # Columns. A bad cell raises `CellError`.

    def read_cells(self, column: Column, name: str, decimal: str | None) -> list[Any]:
        """A file's column of labels, ready for `code`."""
        cells: list[Any] = column.to_pylist()
        return cells

    def read_answers(self, labels: list[Any], name: str, decimal: str | None) -> list[Any]:
        """Likewise, those that people typed into a sheet."""
        return labels

    def check_names(self, labels: Sequence[Any], predictions: Codes) -> None:
        """Refuses a file's labels if they seem to call the model's classes by other names."""
        return

    def read_predictions(self, column: Column, name: str, decimal: str | None) -> Column:
        """So that they no longer hang on their file's decimal mark."""
        return column

    def scan_predictions(self, column: Column, name: str, decimal: str | None) -> Scanned:
        """Checks predictions before the classes are known."""
        return Scanned(pa.array([""]), np.zeros(len(column), np.int32), None)

    def code_predictions(self, column: Column, name: str, decimal: str | None = None) -> Codes:
        codes = np.empty(len(column), object)
        for row, cell in enumerate(column.to_pylist()):
            try:
                codes[row] = self._code("" if is_blank(cell) else cell)
            except BadLabel as fault:
                raise fault.in_predictions(row, name) from None
        return codes

    def tidy_predictions(self, column: Column, name: str, beside: ColumnOf | None = None) -> Column:
        """In the form that a study stores, and fitted to their rows' other columns, if given."""
        return column

    def listed_classes(self, column: Column, name: str) -> dict[Any, int]:
        """Where labels are lists: each class in them, and the first row that has it."""
        return {}

    def on_rows(self, predictions: Column, column: ColumnOf) -> Column:
        """Predictions as a tool wrote them, fitted to their rows' other columns."""
        return predictions

    def labels_on_rows(self, labels: list[Any], rows: Sequence[Cells | None]) -> list[Any]:
        """Likewise, for all of a file's labels. A row that the study lacks is None."""
        return labels

    def check_predictions(self, codes: Codes, name: str, column: ColumnOf) -> None:
        """Refuses one that does not fit its row's other columns."""
        return

    def item_scores(self, column: Column) -> Floats | None:
        """Those that stored predictions hold within them."""
        return None

    def lengths(self, column: ColumnOf) -> Floats | None:
        """Of each row's text, where labels mark places in it."""
        return None

    def left_over(self, total: Floats) -> Floats:
        """What probabilities with this sum leave to other classes. NaN if they say nothing."""
        return total * np.nan

    def code_guesses(self, column: Column) -> Codes:
        """Codes, with `CANT_TELL` for whatever is no label."""
        codes = np.full(len(column), CANT_TELL, object)
        for row, cell in enumerate(column.to_pylist()):
            with suppress(BadLabel):
                codes[row] = self.code(cell)
        return codes

    def code_verdicts(self, column: Column, decimal: str | None) -> Floats:
        """A judge's, as they came. NaN for one that is missing or unreadable."""
        return self.code_guesses(column)

    def first_guesses(self, verdicts: Codes, stand_ins: Codes | None = None) -> Codes:
        """The verdicts, with a typical one in each gap or, if none is typical, the stand-in."""
        return np.where(is_cant_tell(verdicts), 0 if stand_ins is None else stand_ins, verdicts)

    def column_of(self, codes: Codes) -> pa.Array:
        return pa.array(list(map(self.label, codes.tolist())))

    def could_be_labels(self, column: Column, predictions: Column) -> bool | None:
        """None if the column's values would not do as labels; else whether they go closely with
        the predictions.
        """
        return None

    # Labels beside predictions

    @abstractmethod
    def wrong_labels(self, prediction: Codes, positive: int | None, error: float) -> Codes:
        """For each row, a label that makes the model wrong: by `error`, if errors have a size."""

    def nearest_labels(self, prediction: Codes) -> Codes:
        """The labels that make the model as right as it can be."""
        return prediction

    def extreme_labels(self, prediction: Codes, error: float) -> Codes:
        """(candidates, rows) or (candidates, 1): labels that could make a metric best or worst."""
        return np.stack([prediction, self.wrong_labels(prediction, None, error)])

    def few_labels(self) -> Codes | None:
        """(candidates, 1): all that a row could have, if there are just two."""
        return None

    def contested_labels(
        self, said: list[Codes], error: float, is_loss: bool
    ) -> list[Codes] | None:
        """Given several models' predictions: labels that, beside any one model's surprises, could
        put one furthest ahead of another. None if it takes every model's surprises.
        """
        return None

    def labels_by_rank(self, models: Sequence[Outputs]) -> list[Codes]:
        """Those that favour each of some rankers, whose predictions say nothing of their order."""
        return []

    def recentred(self, beliefs: Beliefs, d: Floats, seen: Sequence[Tally]) -> Beliefs:
        """Moved to the mean label of the tallies, if labels have a mean."""
        return beliefs

    def other_labels(self, prediction: Codes, error: float) -> list[Codes]:
        """(candidates, rows) arrays of ever stranger labels, to probe a function with."""
        return [self.wrong_labels(prediction, None, error)[None]]

    def surprising_error(self, labels: Codes, rows: Ints | slice, prediction: Codes) -> float:
        """The size of an error that these rows may well have missed; 0 if errors have none."""
        return 0.0

    def did_well(self, labels: Codes, prediction: Codes) -> Bools:
        """Which of these predictions count as good."""
        right: Bools = labels == prediction
        return right

    def rank_errors(self, labels: Codes, rows: Ints, outputs: Outputs) -> tuple[Floats, str]:
        """How much each of these rows would matter as an error, and a caption for the first."""
        return np.zeros(len(rows)), FIRST_ERRORS + "the first to be labeled"

    def indicators(self, prediction: Codes) -> Bools:
        """The predictions as a few yes-or-no columns: (rows, columns)."""
        return np.ones((len(prediction), 1), bool)

    def gist(self, prediction: Codes) -> Floats:
        """The predictions as one number each."""
        return self.indicators(prediction)[:, 0].astype(np.float64)

    def rows_by_class(self, labels: Codes, weight: Floats | None = None) -> NDArray[Any]:
        """How many of these labels have each class, or their weight."""
        return np.zeros(len(self.classes), np.intp)

    def most_predicted(self, counts: Sequence[int]) -> Floats:
        """See `Outputs.most_predicted`. The `counts` are those of `ModelColumns`."""
        return np.empty(0)

    def renumbering_note(self, labels: Codes, prediction: Codes, name: str) -> str | None:
        """If the model of that name seems to call the same things otherwise."""
        return None

    def usual_metrics(self, has_positive: bool) -> tuple[str, ...]:
        """Those that people expect beside a study's own."""
        return ()

    def agreement_metrics(self, has_positive: bool) -> tuple[str, ...]:
        """Those by which people expect to hear how well a judge agrees with them."""
        return self.usual_metrics(has_positive)


class Serving(Protocol):
    @property
    def label_types(self) -> tuple[type[LabelType], ...]: ...


S = TypeVar("S", bound=Serving)


def serving(label_type: LabelType, *choices: S) -> S | None:
    """The first of these metrics, methods or beliefs that is declared for such labels."""
    return next((one for one in choices if isinstance(label_type, one.label_types)), None)


def no_prediction(name: str) -> str:
    return (
        f'the prediction in "{name}" is missing. Fill it in, or remove the row; a judge (--judge) '
        "may have gaps."
    )
