"""Files as people save them give the same rows as clean ones, or a message with the cause."""

import csv
import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pytest
import xlsxwriter

from fewlabels.errors import FewlabelsError
from fewlabels.origin import ReadOptions
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.sample import sample_pool
from fewlabels.pool.sources.tables import read_table
from fewlabels.questions.numbers import Numbers
from fewlabels.study.additions.seed_files import label_cells
from fewlabels.values import limits

HEADER = ["id", "prediction", "score", "amount", "text"]
ROWS = [
    ["1", "no", 0.125, 1234.5, "Grüße, 5 €"],
    ["2", "NA", 0.75, 1.234, 'two\nlines; "quoted"'],
    ["007", "007", 0.5, -3.0, "ok"],
]


def as_csv(delimiter=",", mark=".", header=HEADER, end="\n"):
    out = io.StringIO()
    rows = [[str(c).replace(".", mark) if isinstance(c, float) else c for c in r] for r in ROWS]
    csv.writer(out, delimiter=delimiter, lineterminator=end).writerows([header, *rows])
    return out.getvalue()


def as_xlsx(rows, first_row=0):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as workbook:
        workbook.add_worksheet().write(0, 0, "Read me first")
        sheet = workbook.add_worksheet()
        sheet.write(0, 0, "Title")
        for i, row in enumerate(rows):
            sheet.write_row(first_row + i, 0, row)
    return out.getvalue()


SAVED = {
    "clean.csv": as_csv(),
    "bom.csv": as_csv().encode("utf-8-sig"),
    "utf16.txt": as_csv("\t", end="\r\n").encode("utf-16"),
    "windows.csv": as_csv(";", ",", end="\r\n").encode("cp1252"),
    "commas.csv": as_csv(",", ","),
    "tabs.tsv.gz": gzip.compress(as_csv("\t").encode()),
    "title.csv": 'sep=;\n"Export, by\nprediction"\n\n' + as_csv(";"),
    "empty-rows.csv": "\n" + as_csv().replace("\n2,", "\n\n,,,,\n2,") + "  \n\n",
    "header.csv": as_csv(header=[" ID", "Prediction ", "SCORE", "Amount", "text"]),
    "joined.csv": as_csv().replace("\n2,", "\n" + ",".join(HEADER) + "\n2,"),
    "fenced.csv": f"```csv\n{as_csv()}```\n",
    "spaced.csv": as_csv().replace(',"', ', "'),
    "rows.jsonl": "".join(json.dumps(dict(zip(HEADER, r, strict=True))) + "\n" for r in ROWS),
    "book.xlsx": as_xlsx([HEADER, *ROWS], 2),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_pool_however_it_was_saved(write, name):
    sample = sample_pool(write(SAVED[name], name), PoolRequest())
    assert [list(row.values()) for row in sample.table.to_pylist()] == ROWS
    assert set(sample.classes) == {"007", "NA", "no"}


def test_a_code_fence_is_no_class_in_a_pool_of_one_column(write):
    sample = sample_pool(write("```\nprediction\nham\nspam\n```\n", "one.csv"), PoolRequest())
    assert sample.table["prediction"].to_pylist() == ["ham", "spam"]


@pytest.mark.parametrize("name", SAVED)
def test_a_small_file_however_it_was_saved(write, name):
    found = read_table(write(SAVED[name], name), [["key"], ["id", "amount"]])
    assert found.table[found.find("id")].to_pylist() == ["1", "2", "007"]
    assert found.table["text"].to_pylist() == [row[-1] for row in ROWS]
    assert label_cells(found, found.find("amount"), Numbers()) == [1234.5, 1.234, -3]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(write):
    found = read_table(write('Title\n\nid,label\n1,"a\nb"\n\n2,?\n3\n4,x\n', "s.csv"), [["id"]])
    assert [found.place(i)[-12:] for i in (0, 1)] == ["s.csv, row 4", "s.csv, row 6"]
    assert found.table["label"].to_pylist() == ["a\nb", "?", "", "x"]
    book = read_table(write(as_xlsx([["id", "label"], [1, "?"], [2, "x"]], 3), "s.xlsx"), [["id"]])
    with pytest.raises(FewlabelsError, match=r'xlsx, row 6: in column "label", "x" is not a num'):
        label_cells(book, "label", Numbers())


def test_a_folder_of_small_files_is_read_as_each_would_be(write, tmp_path):
    write("id,label,\n1\n\n2,a,\n", "a.csv")
    write("Title\nid,label,\n3,b,aside\n", "b.csv")
    found = read_table(tmp_path, [["id"]])
    assert (found.texts("label"), found.has_nameless_cells) == (["", "a", "b"], True)
    assert [found.place(i)[-12:] for i in (1, 2)] == ["a.csv, row 4", "b.csv, row 3"]


def test_an_ambiguous_number_names_the_option_that_settles_it(write):
    path = write("id;label\n1;1.234\n2;\n")
    with pytest.raises(FewlabelsError, match=r"row 2.*1\.234.*--decimal"):
        label_cells(read_table(path, [["id"]]), "label", Numbers())
    np.testing.assert_equal(
        label_cells(read_table(path, [], ReadOptions(",")), "label", Numbers()), [1234, ""]
    )
    np.testing.assert_equal(
        label_cells(read_table(path, [], ReadOptions(".")), "label", Numbers()), [1.234, ""]
    )
    sample = sample_pool(write("prediction\tsize\n1\t1,234\n0\t12\n"), PoolRequest())
    assert "--decimal" in sample.notes[0]


def test_a_workbooks_real_numbers_ignore_the_mark_of_its_text(write):
    path = write(as_xlsx([["id", "label", "typed"], [1, 1.234, "0,5"]], 1), "s.xlsx")
    assert label_cells(read_table(path, [["id"]], ReadOptions(",")), "label", Numbers()) == [1.234]


def test_rows_on_a_second_worksheet_are_not_dropped_unseen(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "s.xlsx") as workbook:
        for name in ("Ann", "Bo"):
            workbook.add_worksheet(name).write_column(0, 0, ["id", name])
    with pytest.raises(FewlabelsError, match=r"several worksheets .*Ann, Bo"):
        read_table(tmp_path / "s.xlsx", [["id"]])


def test_what_comes_late_in_a_long_file_counts(write):
    rows = "".join(f"{i},0,{'x' * 100}\n" for i in range(10, 30_010))
    path = write(f"Title\n\nid,prediction,text\n{rows}\n,,\n007,1,é\n")
    sample = sample_pool(path, PoolRequest(frame_size=50))
    assert (sample.origin.n_rows, sample.classes) == (30_001, (0, 1))
    assert sample.table.to_pylist()[-1] == {"id": "007", "prediction": 1, "text": "é"}
    path = write(f"id,prediction,text\n{rows}7,1,é\n", encoding="cp1252")
    assert sample_pool(path, PoolRequest(frame_size=50)).table["text"][-1].as_py() == "é"


def test_a_stray_nul_does_not_make_a_file_binary(write):
    assert read_table(write("id,text\n1,a\0\0\0\n"), [["id"]]).texts("id") == ["1"]


def test_json_lines_with_late_keys_and_half_an_emoji(write):
    path = write('{"prediction": 1}\n{"prediction": 0, "text": "a\\ud83d"}\n', "p.jsonl")
    assert sample_pool(path, PoolRequest()).table["text"].to_pylist() == [None, "a?"]


def test_text_columns_get_their_types(write):
    text = 'prediction,n,x,flag,day,zip,vector\n1,3,NA,TRUE,2024-01-31,01234,"[1, 0.5]"\n'
    text += "0,,2.5,,,99,\n"
    table = sample_pool(write(text), PoolRequest()).table
    kinds = [pa.int64(), pa.float64(), pa.bool_(), pa.date32(), pa.string(), pa.list_(pa.float64())]
    assert table.schema.types[2:] == kinds
    assert table["vector"].to_pylist() == [[1, 0.5], None]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ('id,prediction,t\n1,0,"open\n2,1,b\n3,0,c\n', "p.csv", "row 2: a cell opens a quote"),
        ('id,prediction,t\n1,0,"open\n2,1,b\n3,0,"c"\n', "p.csv", "row 2: a cell opens a quote"),
        ("id,prediction,t\n1,0,a\n2,1,b,c\n", "p.csv", "row 3: the header has 3 cells"),
        ("id,prediction,t\n1,0,a\n2,1", "p.csv", "row 3: .*cut short"),
        ('{"prediction": 1}\n{"predic', "p.jsonl", "row 2: .*cut short"),
        (gzip.compress(as_csv().encode())[:-20], "p.csv.gz", r"p\.csv\.gz: cannot be read"),
        ("prediction\né\n".encode() + b"0\n" * 600_000 + b"\xe9\n", "p.csv", "one encoding"),
        (b"PK\x03\x04junk", "p.xlsx", r"p\.xlsx: cannot be read"),
        (b"\x81\x8d\x00\x90" * 50, "p.csv", "not text"),
        ("id,prediction,id\n1,0,2\n", "p.csv", 'two columns are named "id"'),
        ("Title\nid;guess\n1;0\n2;1\n", "p.csv", 'no column "prediction"; it has id, guess'),
        ("id,prediction\n".encode("utf-16-le"), "p.csv", "name its encoding"),
        ("", "p.csv", "it is empty"),
        ("id,prediction\n", "p.csv", "no rows"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_broken_file_is_refused(write, content, name, message):
    with pytest.raises(FewlabelsError, match=message):
        sample_pool(write(content, name), PoolRequest())


def test_a_small_file_says_which_columns_it_needs(write):
    with pytest.raises(FewlabelsError, match='"key", or "id" and "label", but has id, answer'):
        read_table(write("id,answer\n1,a\n"), [["key"], ["id", "label"]])


def test_limits(write, monkeypatch):
    header = ",".join(["prediction", *(f"c{i}" for i in range(limits.MAX_COLUMNS))])
    with pytest.raises(FewlabelsError, match="20,001 columns are past the limit"):
        sample_pool(write(header), PoolRequest())
    cell = "x" * (limits.MAX_CELL_BYTES + 1)
    for source in (write(f"prediction,t\n1,{cell}\n"), pa.table({"prediction": [1], "t": [cell]})):
        with pytest.raises(FewlabelsError, match=r"row \d: .* past the limit of 16 MiB"):
            sample_pool(source, PoolRequest())
    monkeypatch.setattr(limits, "MAX_SMALL_FILE_BYTES", 1 << 20)
    with pytest.raises(FewlabelsError, match="past the limit of 1 MiB"):
        read_table(write(gzip.compress(b"id\n" + b"1\n" * 600_000), "s.csv.gz"), [["id"]])
