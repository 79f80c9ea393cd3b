"""What tags and spans share: a label is a set of items, and each item has a class."""

from __future__ import annotations

import json
import re
from abc import abstractmethod
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.errors import FewlabelsError
from fewlabels.questions.base import (
    FIRST_ERRORS,
    MOST_INDICATORS,
    BadLabel,
    LabelType,
    Seen,
    no_prediction,
)
from fewlabels.questions.classes import Classes
from fewlabels.questions.naming import find_classes
from fewlabels.questions.uses import NEED_ONE_NUMBER, Refusals, takes_no
from fewlabels.records import (
    Bools,
    Code,
    Codes,
    Compound,
    Floats,
    Ints,
    Items,
    Outputs,
    is_cant_tell,
)
from fewlabels.values.columns import CellError, Column, ColumnOf, distinct, from_codes, is_list
from fewlabels.values.nested import parse_nested
from fewlabels.values.paths import PROBA
from fewlabels.values.text import as_text, fold, listed, match_class, quoted, text_list

Item = tuple[int, ...]  # its place in the row, if it has one, and then its class
Entry = tuple[Item, Any, float]  # as it was given: the place, the class's name, and a score

CLASS_BITS, PLACE_BITS = 13, 25  # enough for the limits on classes and on a cell's size
CLASS_MASK = (1 << CLASS_BITS) - 1
CROWDED = 0.95  # of the predicted items are in rows with fewer. The maximum would be erratic.
# pandas writes an array into a CSV file with no commas: ['a' 'b']
_GAP_IN_ARRAY = re.compile(r"""(?<=['"}0-9])\s+(?=['"{0-9])""")


def unfit_for_lists(items: str, scores: str) -> Refusals:
    return {
        **NEED_ONE_NUMBER,
        **takes_no(
            score=f"It reads {scores}, and any other number as a feature.",
            threshold=f"Give each row's {items} as a list.",
        ),
        "no model": '{place}: there is no column "prediction", and {kind} needs one. Name it with '
        "prediction= (--prediction). With no model, fill one with empty lists.",
    }


@dataclass(frozen=True)
class ItemList(LabelType):
    item_word: ClassVar[str]
    class_word: ClassVar[str]
    has_places: ClassVar[bool]

    empty_label = "[]"
    proba_prefixes = (PROBA,)

    @abstractmethod
    def entries(self, value: Any) -> list[Entry]:
        """What a cell or an answer lists. Raises `BadLabel`."""

    @abstractmethod
    def _as_given(self, item: Item) -> Any:
        """An item as the user knows it."""

    @abstractmethod
    def _stored(self, places: list[Ints], names: pa.Array, scores: Floats) -> pa.Array:
        """Items in the one form that a study stores."""

    @abstractmethod
    def _places_and_scores(self, items: pa.Array) -> tuple[list[Ints], Floats] | None:
        """Those of items that are in the stored form, and sound."""

    @abstractmethod
    def _class_cells(self, items: pa.Array) -> pa.Array | None:
        """The class of each item, if Arrow can tell without Python's help."""

    def with_classes(self, seen: Seen) -> tuple[Self, int | None, list[str]]:
        classes, positive, notes = find_classes(seen, self.meant)
        return replace(self, classes=classes), positive, notes

    # One label

    def classes_in(self, label: Any) -> list[Any]:
        return [name for _, name, _ in self.entries(label)]

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {as_text(label): code for code, label in enumerate(self.classes)}

    def _class_of(self, name: Any) -> int:
        code = self._by_name.get(as_text(name))
        code = match_class(self.meant(name), self.classes) if code is None else code
        if code is None or code in self.removed:
            problem = (
                f"{quoted(name)} is not a {self.class_word} of this study ({listed(self.offered)})."
            )
            remedy = "Correct it, or add it with --new-class (new_classes=)."
            raise BadLabel(problem, remedy, f"{problem} The study's owner can add it.")
        return code

    def _says_none(self, value: Any) -> bool:
        return (
            isinstance(value, str)
            and fold(value) in ("none", "(none)", f"no {self.item_word}s")
            and match_class(value, self.classes) is None
        )

    def _scored_items(self, entries: Sequence[Entry]) -> dict[Item, float]:
        return dict(sorted(((*at, self._class_of(name)), score) for at, name, score in entries))

    def _code(self, label: Any) -> Code:
        return code_of(self._scored_items(self.entries(label)))

    def _label(self, code: Code) -> Any:
        if not isinstance(code, Compound):  # but a class's own
            return self.classes[int(code)]
        return [self._as_given(item) for item in self.items_in(code)]

    def items_in(self, code: Compound) -> list[Item]:
        fields = self._fields(np.frombuffer(code.content, np.int64))
        return list(zip(*(field.tolist() for field in fields), strict=True))

    def stored(self, code: Code) -> Any:
        return code if is_cant_tell(code) else json.dumps(self.items_in(code))

    def from_stored(self, cell: Any) -> Code:
        return code_of(json.loads(cell))

    def with_class(self, name: Any) -> Self:
        grown = Classes(self.classes, self.removed).with_class(name)
        return replace(self, classes=grown.classes, removed=grown.removed)

    # Columns

    def _predicted(self, column: Column, name: str) -> Iterator[list[Entry]]:
        is_typed = pa.types.is_string(column.type)  # where an empty cell is an empty list
        for row, cell in enumerate(column.to_pylist()):
            if cell is None and not is_typed:
                raise CellError(row, f"{no_prediction(name)} Write [] for no {self.item_word}s.")
            try:
                yield self.entries(cell or [])
            except BadLabel as fault:
                raise fault.in_predictions(row, name) from None

    def _predicted_items(self, column: Column, name: str) -> tuple[Items, Floats]:
        """In order, with their scores."""
        if (plain := self._plain_items(column)) is not None:
            return plain
        rows = []
        for row, entries in enumerate(self._predicted(column, name)):
            try:
                rows.append(self._scored_items(entries))
            except BadLabel as fault:
                raise fault.in_predictions(row, name) from None
        keys = np.fromiter(map(key_of, chain.from_iterable(rows)), np.int64)
        scores = np.fromiter(chain.from_iterable(map(dict.values, rows)), np.float64)
        return Items(np.repeat(np.arange(len(rows)), list(map(len, rows))), keys), scores

    def _plain_items(self, column: Column) -> tuple[Items, Floats] | None:
        """All at once, if no cell needs to be interpreted or refused."""
        if not is_list(column.type) or column.null_count:
            return None
        cells = self._class_cells(items := pc.list_flatten(column))
        if cells is None or (read := self._places_and_scores(items)) is None:
            return None
        names, index = distinct(cells)
        codes = [self._by_name.get(name, -1) for name in text_list(names)]
        rows = spread_out(pc.list_value_length(column).to_numpy())[0]
        keys = key_of((*read[0], np.array(codes, np.int64)[index]))
        order: Ints | slice = slice(None)
        if ((np.diff(rows) == 0) & (np.diff(keys) < 0)).any():
            order = np.lexsort((keys, rows))
        has_twins = ((np.diff(rows) == 0) & (np.diff(keys[order]) == 0)).any()
        if has_twins or not {-1, *self.removed}.isdisjoint(codes):
            return None
        return Items(rows, keys[order]), read[1][order]

    def _fields(self, keys: Ints) -> list[Ints]:
        """The items of these keys, as a column for each of their numbers."""
        start, end = np.divmod(keys >> CLASS_BITS, 1 << PLACE_BITS)
        return [start, end] * self.has_places + [keys & CLASS_MASK]

    def listed_classes(self, column: Column, name: str) -> dict[Any, int]:
        if is_list(column.type) and not column.null_count:
            cells = self._class_cells(pc.list_flatten(column))
            if cells is not None and not cells.null_count:
                values, index = distinct(cells)
                firsts = np.unique(index, return_index=True)[1]
                rows = pc.list_parent_indices(column).take(firsts)
                return dict(zip(map(self.meant, values.to_pylist()), rows.to_pylist(), strict=True))
        found: dict[Any, int] = {}
        for row, entries in enumerate(self._predicted(column, name)):
            for _, label, _ in entries:
                found.setdefault(self.meant(label), row)
        return found

    def code_predictions(self, column: Column, name: str, decimal: str | None = None) -> Codes:
        return codes_of(self._predicted_items(column, name)[0], len(column))

    def tidy_predictions(self, column: Column, name: str, beside: ColumnOf | None = None) -> Column:
        if not self.classes:
            raise FewlabelsError(
                f"The model predicts no {self.item_word} on any row, so there are no classes to "
                "choose from. List them with classes= (--classes)."
            )
        items, scores = self._predicted_items(
            self.on_rows(column, beside) if beside else column, name
        )
        if beside:
            self.check_predictions(codes_of(items, len(column)), name, beside)
        return self._column(len(column), items, scores)

    def column_of(self, codes: Codes) -> pa.Array:
        items = items_of(codes)
        return self._column(len(codes), items, np.full(len(items.keys), np.nan))

    def _column(self, n_rows: int, items: Items, scores: Floats) -> pa.Array:
        *places, classes = self._fields(items.keys)
        cells = self._stored(places, from_codes(classes, self.classes), scores)
        return pa.ListArray.from_arrays(np.searchsorted(items.rows, np.arange(n_rows + 1)), cells)

    def could_be_labels(self, column: Column, predictions: Column) -> bool | None:
        """Another column of such lists is the truth or a model's output, and is hidden."""
        codes = self.code_guesses(column[:200])
        known = codes[~is_cant_tell(codes)]
        return True if 2 * len(known) > len(codes) and len(items_of(known).keys) else None

    # Labels beside predictions

    def wrong_labels(self, prediction: Codes, positive: int | None, error: float) -> Codes:
        n_rows = len(prediction)
        return codes_of(self.wrong_items(items_of(prediction), n_rows, positive), n_rows)

    def wrong_items(self, predicted: Items, n_rows: int, positive: int | None) -> Items:
        """An item of one class, in no place; or nothing, where the model has that class."""
        classes = self.offered_codes if positive is None else np.array([positive])
        chosen, lacks = np.tile(classes, n_rows // len(classes) + 1), np.ones(n_rows, bool)
        lacks[predicted.rows[(predicted.keys & CLASS_MASK) == chosen[predicted.rows]]] = False
        return Items(rows := np.flatnonzero(lacks), chosen[rows])

    @abstractmethod
    def long_labels(self, predicted: Items, outputs: Outputs, positive: int | None) -> list[Items]:
        """Any that could do more harm than `wrong_items` or none. They have no predicted item."""

    @abstractmethod
    def all_missed(self, classes: list[int], most: int, prediction: Compound) -> Compound:
        """A label with up to `most` items, of these classes in turn, and none that is predicted."""

    @abstractmethod
    def imagined_keys(self, classes: Ints, nth: Ints) -> Ints:
        """Of each label's `nth` imagined miss. Those below 0 cannot be predicted items."""

    def without_repeats(self, items: Items) -> Items:
        """Imagined ones, of which a label has each once."""
        return items

    def always_averaged(self, n_declared: int) -> Bools:
        """The classes that count in an average though they never occur: none, as in seqeval."""
        return np.zeros(len(self.classes), bool)

    def other_labels(self, prediction: Codes, error: float) -> list[Codes]:
        return [np.full((1, len(prediction)), code_of(()))]

    def rank_errors(self, labels: Codes, rows: Ints, outputs: Outputs) -> tuple[Floats, str]:
        pairs = zip(labels.tolist(), outputs.prediction[rows].tolist(), strict=True)
        apart = [len({*self.items_in(label)} ^ {*self.items_in(own)}) for label, own in pairs]
        order = f"those with most {self.item_word}s wrong or missed"
        return np.array(apart, np.float64), FIRST_ERRORS + order

    def indicators(self, prediction: Codes) -> Bools:
        items = items_of(prediction)
        classes = items.keys & CLASS_MASK
        commonest = np.argsort(-np.bincount(classes, minlength=1), kind="stable")
        columns = np.zeros((len(prediction), len(commonest)), bool)
        columns[items.rows, classes] = True
        return columns[:, commonest[:MOST_INDICATORS]]

    def rows_by_class(self, labels: Codes, weight: Floats | None = None) -> NDArray[Any]:
        items = items_of(labels)
        pairs = np.unique(items.rows << CLASS_BITS | items.keys & CLASS_MASK)
        weight = None if weight is None else weight[pairs >> CLASS_BITS]
        return np.bincount(pairs & CLASS_MASK, weight, len(self.classes))

    def usual_metrics(self, has_positive: bool) -> tuple[str, ...]:
        of_one = ("precision", "recall", "f1") * has_positive
        return (*of_one, "micro_precision", "micro_recall", "micro_f1", "macro_f1", "accuracy")


def as_python(value: Any) -> Any:
    """Lists and records as such, from an array or from text that spells them. Other text stays."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        is_array = not re.search(r"""['"}0-9]\s*,\s*['"{0-9]""", value) or "}\n {" in value
        spelled = parse_nested(_GAP_IN_ARRAY.sub(", ", value)) if is_array else None
        spelled = parse_nested(value) if spelled is None else spelled
        return value if spelled is None else spelled
    if isinstance(value, np.ndarray):
        return value.tolist()
    return list(value) if isinstance(value, tuple | set | frozenset) else value


def key_of(item: Sequence[Any]) -> Any:
    """Of one item, or of columns of items."""
    place = item[0] << PLACE_BITS | item[1] if len(item) > 1 else 0
    return place << CLASS_BITS | item[-1]


def code_of(items: Iterable[Item]) -> Compound:
    """Its content is the items' keys, in order, as an array's bytes."""
    return Compound(array("q", map(key_of, items)).tobytes())


def codes_of(items: Items, n_rows: int) -> Codes:
    ends = np.searchsorted(items.rows, np.arange(n_rows + 1)) * 8
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(np.ascontiguousarray(items.keys, np.int64))]
    contents, which = distinct(pa.Array.from_buffers(pa.large_binary(), n_rows, buffers))
    codes: Codes = np.fromiter(map(Compound, contents.to_pylist()), object, len(contents))[which]
    return codes


def items_of(codes: Codes) -> Items:
    """The items of these labels, whose positions are their `rows`."""
    contents = [code.content for code in codes.tolist()]
    sizes = np.fromiter(map(len, contents), np.int64, len(contents)) // 8
    keys = np.frombuffer(b"".join(contents), np.int64)
    return Items(np.repeat(np.arange(len(sizes)), sizes), keys)


def spread_out(counts: Ints) -> tuple[Ints, Ints]:
    """For [2, 0, 1]: whose each of the three things is (0, 0, 2), and which (0, 1, 0)."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
