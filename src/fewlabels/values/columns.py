"""Whole columns: from text to the type that their values have, and from Arrow to NumPy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.errors import FewlabelsError
from fewlabels.records import Bools, Floats, Ints, Label
from fewlabels.values.nested import JSON, is_nested, nested_column, parse_nested, to_json_column
from fewlabels.values.text import (
    INTEGER,
    NO_NUMBER,
    class_matcher,
    is_text,
    not_a_number,
    parse_number,
    text_list,
    texts,
)

Column: TypeAlias = pa.Array | pa.ChunkedArray
ColumnOf: TypeAlias = Callable[[str], Column]  # a table's column, by its name
ARROW_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError)


class CellError(Exception):
    """A bad cell, known by its index. The caller knows the file and names the place."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(index, problem)
        self.index, self.problem = index, problem

    def at(self, place: str) -> FewlabelsError:
        return FewlabelsError(f"{place}: {self.problem}")


@contextmanager
def placing(place: Callable[[int], str]) -> Iterator[None]:
    """Turns a `CellError` into an error that says where its row is."""
    try:
        yield
    except CellError as error:
        raise error.at(place(error.index)) from None


def refuse_first(bad: Bools, problem: str) -> None:
    if bad.any():
        raise CellError(int(bad.argmax()), problem)


def as_table(source: Any) -> pa.Table:
    """An Arrow table from an Arrow, pandas or Polars table, or from a mapping of columns."""
    if hasattr(source, "reset_index") and hasattr(source, "columns"):  # pandas
        named = [name for name in source.index.names if name and name not in source.columns]
        source = source.reset_index(named) if named else source
    elif hasattr(source, "to_arrow"):  # Polars, whose own types Arrow cannot always filter
        return source.to_arrow()
    elif hasattr(source, "__arrow_c_stream__"):
        return source if isinstance(source, pa.Table) else pa.table(source)
    elif not isinstance(source, dict):
        raise FewlabelsError(
            f"Cannot read rows from an object of type {type(source).__name__}. "
            "Give a path, or an Arrow, pandas or Polars table."
        )
    names, arrays = [], []
    for name, values in source.items():
        names.append(str(name))
        if isinstance(values, np.ndarray) and values.ndim == 2:
            values = values[:, 0] if values.shape[1] == 1 else list(values)
        try:
            arrays.append(pa.array(values, from_pandas=True))
        except (*ARROW_ERRORS, OverflowError):  # mixed types, such as 7 beside "007"
            arrays.append(blank_to_null(texts(values)))
    if len({len(array) for array in arrays}) > 1:
        raise FewlabelsError("The table's columns differ in length. Give each one entry a row.")
    return pa.table(arrays, names=names)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """One of the several types that Arrow has for the same values."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if kind == pa.json_():
        return pa.string()
    if is_text(kind):
        return pa.string()
    if kind in (pa.large_binary(), pa.binary_view()):
        return pa.binary()
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(plain_type(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(plain_type(kind.value_type))
    return pa.float32() if kind == pa.float16() else kind


def as_plain(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_dictionary(column.type):  # Arrow cannot cast categories of string views
        return column.dictionary.cast(kind).take(column.indices)
    return column if column.type == kind else column.cast(kind)


def is_list(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def is_number(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def is_embedding(kind: pa.DataType) -> bool:
    return is_list(kind) and is_number(kind.value_type)


def blank_to_null(column: Column) -> Column:
    return pc.if_else(pc.equal(pc.utf8_trim_whitespace(column), ""), None, column)


def distinct(column: Column) -> tuple[pa.Array, Ints]:
    """The distinct values, a missing one included, and each row's index among them."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if is_nested(column.type) or pa.types.is_null(column.type):
        column = texts(column)
    encoded = pc.dictionary_encode(
        as_plain(column, plain_type(column.type)), null_encoding="encode"
    )
    return encoded.dictionary, encoded.indices.to_numpy()


def counted_texts(values: pa.Array, index: Ints) -> Counter[str]:
    """How many rows have each text, given what `distinct` gives."""
    counts: Counter[str] = Counter()
    for text, count in zip(text_list(values), np.bincount(index).tolist(), strict=False):
        counts[text] += count
    return counts


def to_numbers(column: Column, decimal: str | None = None, *, name: str | None = None) -> Floats:
    """Floats, NaN where there is none. Given the column's name, other text is a `CellError`."""
    kind = column.type
    if is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        wide = pa.float32() if kind == pa.float32() else pa.float64()
        return np.asarray(column.cast(wide, safe=False).to_numpy(zero_copy_only=False))
    if is_text(kind):
        column = column.cast(pa.string())
        with suppress(pa.ArrowInvalid):  # the usual case, at Arrow's speed
            plain = pc.if_else(pc.equal(column, ""), None, column)
            if decimal in (None, "."):
                return to_numbers(plain.cast(pa.float64()))
            if decimal == "," and not pc.any(pc.match_substring(plain, ".")).as_py():
                return to_numbers(pc.replace_substring(plain, ",", ".").cast(pa.float64()))
    values, index = distinct(column)
    numbers = np.full(len(values), np.nan)
    for i, text in enumerate(texts(values).to_pylist()):
        number = parse_number(text, decimal)
        if number is not None:
            numbers[i] = number
        elif name is not None and text.lower() not in NO_NUMBER:
            refuse_first(index == i, f'in column "{name}", {not_a_number(text)}')
    return numbers[index]


def compact_numbers(column: Column) -> NDArray[Any]:
    """As `to_numbers`, but integers without gaps stay as small as they are."""
    if pa.types.is_integer(column.type) and not column.null_count:
        return np.asarray(column.to_numpy())
    return to_numbers(column)


def to_codes(column: Column, classes: Sequence[Label]) -> Ints:
    """Each row's class, or -1."""
    values, index = distinct(column)
    codes = map(class_matcher(*classes), texts(values).to_pylist())
    return np.array([-1 if code is None else code for code in codes], np.intp)[index]


def from_codes(codes: Ints, classes: Sequence[Label]) -> pa.Array:
    one_type = len({float if type(label) is int else type(label) for label in classes}) == 1
    return (pa.array(classes) if one_type else texts(classes)).take(codes)


def all_match(column: Column, pattern: str) -> bool:
    """The first few cells mostly settle it."""
    found = (pc.match_substring_regex(cells, f"^(?:{pattern})$") for cells in (column[:16], column))
    return all(pc.all(matches).as_py() is not False for matches in found)


def infer_type(column: Column, decimal: str | None) -> Column:
    """A column of a text file as the numbers, booleans, dates, lists or records that it holds."""
    trimmed = texts(column)
    filled = pc.if_else(pc.is_in(pc.utf8_lower(trimmed), pa.array(NO_NUMBER)), None, trimmed)
    first = filled.drop_null()[:1].to_pylist()
    if not first:
        return blank_to_null(trimmed)
    if all_match(filled, INTEGER):
        return filled.cast(pa.int64())
    if all_match(filled, "(?i)true|false"):
        return pc.equal(pc.utf8_lower(filled), "true")
    is_code = pc.any(pc.match_substring_regex(filled, r"^(0[0-9]+|[0-9]{19,})$")).as_py()
    if not is_code and parse_number(first[0], ".") is not None:
        with suppress(CellError):
            return pa.array(to_numbers(filled, decimal, name=""), from_pandas=True)
    for kind in (
        pa.date32(),
        *(pa.timestamp(u, zone) for zone in (None, "UTC") for u in ("us", "ns")),
    ):
        with suppress(pa.ArrowInvalid):
            filled.drop_null()[:1].cast(kind)  # Arrow is slow to refuse a whole column
            return filled.cast(kind)
    if all_match(filled, r"\[[-+0-9.eE,\s]*\]"):
        with suppress(pa.ArrowInvalid):
            return _number_lists(filled)
    nested = nested_column(filled) if first[0].startswith(("[", "{")) else None
    return blank_to_null(trimmed) if nested is None else nested


def _number_lists(column: pa.Array) -> pa.Array:
    inner = blank_to_null(pc.utf8_trim(pc.replace_substring(column, ",", " "), "[] \n"))
    lists = pc.utf8_split_whitespace(inner)
    if all_match(lists.flatten(), INTEGER):  # as 32-bit floats, large ones would change
        empty = pa.scalar([], pa.list_(pa.int64()))
        return pc.if_else(pc.equal(column, "[]"), empty, lists.cast(empty.type))
    is_long = len(lists.flatten()) > 16 * len(lists)  # an embedding, whose last digits tell nothing
    return lists.cast(pa.list_(pa.float32() if is_long else pa.float64()))


def convert(column: Column, kind: pa.DataType, decimal: str | None = None) -> Column:
    """The column as the given type, with null for each value that cannot be that."""
    if column.type == kind:
        return column
    if is_text(kind):
        return blank_to_null(texts(column)).cast(kind)
    if kind == JSON:
        return to_json_column(column)
    if is_text(column.type) and is_number(kind) and not all_match(column, INTEGER):
        column = pa.array(to_numbers(column, decimal), from_pandas=True)
    with suppress(*ARROW_ERRORS):
        return column.cast(kind)
    return pa.array([_convert_one(value, kind) for value in column.to_pylist()], kind)


def _convert_one(value: Any, kind: pa.DataType) -> Any:
    with suppress(*ARROW_ERRORS, ValueError):
        if isinstance(value, str):
            value = parse_nested(value) if pa.types.is_nested(kind) else value.strip()
        if isinstance(value, float) and pa.types.is_integer(kind) and np.isfinite(value):
            value = round(value)
        return pa.array([value]).cast(kind)[0].as_py()
    return None
