"""An xlsx sheet that is pleasant to fill in."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import xlsxwriter

from fewlabels.errors import FewlabelsError
from fewlabels.exchange.cells import cell
from fewlabels.questions.base import CANT_TELL_MARK, LabelType
from fewlabels.values.display import Scalar, column_values
from fewlabels.values.text import as_text

WIDEST_COLUMN = 80
LINE_HEIGHT, TALLEST_ROW = 15, 405  # in points; Excel allows 409
EXACT_INTEGERS = 10**11  # Excel shows longer ones as 1.23E+11, and rounds them from 16 digits


def workbook_bytes(table: pa.Table, answers: Mapping[str, LabelType]) -> bytes:
    """The columns of the `answers` are marked, and check what is typed into them."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("rows")
        if table.num_rows >= sheet.xls_rowmax or table.num_columns > sheet.xls_colmax:
            raise FewlabelsError(
                f"{table.num_rows:,} rows of {table.num_columns:,} columns are more than an xlsx "
                "file holds. Write CSV or JSON Lines instead."
            )
        heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#E8ECF1"})
        body = book.add_format({"valign": "top", "text_wrap": True})
        n_lines = [1] * (table.num_rows + 1)
        for column, name in enumerate(table.column_names):
            cells = [cell(value) for value in column_values(table.column(column))]
            longest = max(len(str(value)) for value in (f"{name}   ", *cells))
            sheet.set_column(column, column, min(longest + 2, WIDEST_COLUMN))
            _write(sheet, 0, column, name, heading)
            for row, value in enumerate(cells, 1):
                _write(sheet, row, column, value, body)
                if isinstance(value, str):
                    n_lines[row] = max(n_lines[row], _count_lines(value))
        for row, count in enumerate(n_lines):
            if count > 1:  # LibreOffice does not fit a row to its text by itself
                sheet.set_row(row, min(count * LINE_HEIGHT, TALLEST_ROW))
        sheet.autofilter(0, 0, table.num_rows, table.num_columns - 1)
        sheet.freeze_panes(1, 2 * (len(answers) == 1))
        for name, label_type in answers.items() if table.num_rows else ():
            _prepare_labels(book, sheet, table.column_names.index(name), table.num_rows, label_type)
        sheet.set_selection(1, 1, 1, 1)
    return content.getvalue()


def _count_lines(text: str) -> int:
    return sum(len(line) // WIDEST_COLUMN + 1 for line in text.split("\n"))


def _write(sheet: Any, row: int, column: int, value: Scalar, style: Any) -> None:
    if isinstance(value, str) or (isinstance(value, int) and abs(value) >= EXACT_INTEGERS):
        text = str(value)
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes this for markup
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
        else:
            sheet.write_string(row, column, text, style)
    else:
        sheet.write(row, column, value, style)


def _prepare_labels(book: Any, sheet: Any, column: int, n_rows: int, label_type: LabelType) -> None:
    width, number_format, check, formula, action = label_type.sheet_cell
    names = [*map(as_text, label_type.offered), *[CANT_TELL_MARK] * bool(check)]
    style = book.add_format({"valign": "top", "bg_color": "#FFF8DC", "num_format": number_format})
    sheet.set_column(column, column, min(max([width, *(len(name) + 3 for name in names)]), 40))
    for row in range(1, n_rows + 1):
        sheet.write_blank(row, column, None, style)
    title = "classes" + str(column) * (column > 1)
    if label_type.classes:  # a list given inline could hold no commas, and only 255 characters
        listing = book.add_worksheet(title)
        for row, name in enumerate(names):
            _write(listing, row, 0, name, style)
        if check:
            listing.hide()
    hint = f"{label_type.how_to_type}." + f" The sheet {title} has the names." * bool(names)
    if check:
        first = xlsxwriter.utility.xl_rowcol_to_cell(1, column)
        value = formula.format(cell=first, names=f"{title}!$A$1:$A${len(names)}")
        hint = f"{action}, or {CANT_TELL_MARK} if you can't tell."
        # A warning and not a refusal, since a labeler may come upon a new class.
        rule = {"validate": check, "value": value, "error_type": "warning", "error_message": hint}
        sheet.data_validation(1, column, n_rows, column, rule)
    last = 0 if check else n_rows
    sheet.data_validation(0, column, last, column, {"validate": "any", "input_message": hint})
