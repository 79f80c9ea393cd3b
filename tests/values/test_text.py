import math
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from fewlabels.values.text import as_text, match_class, parse_label, parse_number, texts


def test_ids_match_whatever_their_type():
    assert {as_text(v) for v in (7, 7.0, np.int64(7), np.float32(7), Decimal(7), "7", " 7")} == {
        "7"
    }
    assert as_text("007") == "007"


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([7, None]), ["7", ""]),
        (pa.array([7.0, 0.1, None], pa.float32()), ["7", "0.1", ""]),
        (pa.chunked_array([[" 007"], [None]], pa.large_string()), ["007", ""]),
        (pa.array(["a", None, "a"]).dictionary_encode(), ["a", "", "a"]),
        ([7, "007", 2**70], ["7", "007", str(2**70)]),
    ],
)
def test_texts(array, expected):
    assert texts(array).to_pylist() == expected


@pytest.mark.parametrize(
    ("value", "classes", "code"),
    [
        (" Spam", ("ham", "spam"), 1),
        ("spam.", ("ham", "spam"), 1),
        ("1.0", (0, 1), 1),
        ("+1", (-1, 1), 1),
        ("1", ("+1", "-1"), 0),
        ("1,0", (0, 1), 1),
        ("TRUE", (False, True), 1),
        ("TRUE", (0, 1), 1),
        (0, (False, True), 0),
        (3, ("3", "4"), 0),
        ("A", ("a", "A"), 1),
        ("ab", ("AB", "Ab"), None),
        ("007", (7, 8), None),
        ("no", (False, True), None),
        ("", ("a",), None),
    ],
)
def test_match_class(value, classes, code):
    assert match_class(value, classes) == code


def test_labels_stay_as_typed():
    labels = [parse_label(v) for v in ("1", 2.0, "TRUE", "007", "NA", "no", "1.10", np.int8(3))]
    assert list(map(repr, labels)) == ["1", "2", "True", "'007'", "'NA'", "'no'", "'1.10'", "3"]


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        ("0,125", None, 0.125),
        ("1.234", None, 1.234),
        ("1,234", None, None),
        ("1,234", ",", 1.234),
        ("1,234", ".", 1234),
        ("1.234", ",", 1234),
        ("1.234,5", None, 1234.5),
        ("1\xa0234,5", None, 1234.5),
        ("-$1,234.50", None, -1234.5),
        ("\u22121,5E-3", None, -0.0015),
        ("12,5 %", None, 0.125),
        ("-Inf", None, -math.inf),
        ("1,2,3", None, None),
        ("1_000", None, None),
        (".", None, None),
        ("nan", None, None),
    ],
)
def test_parse_number(text, decimal, number):
    assert parse_number(text, decimal) == number


@pytest.mark.parametrize("kind", [pa.timestamp("ns"), pa.time64("ns"), pa.duration("ns")])
def test_nanoseconds_become_text_without_pandas_types(kind):
    [text] = texts(pa.array([3_600_000_000_001]).cast(kind)).to_pylist()
    assert "1:00:00" in text
    assert "days" not in text
