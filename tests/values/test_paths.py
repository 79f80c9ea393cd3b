import json

import pyarrow as pa
import pytest

from fewlabels.values.class_scores import class_scores
from fewlabels.values.columns import convert, infer_type
from fewlabels.values.nested import JSON
from fewlabels.values.paths import column_at

LOGS = [
    {"judge": {"verdict": "pass"}, "llm.out": [{"text": "a"}, {"text": "b"}]},
    None,
    {"judge": None, "llm.out": []},
    {"judge": {"verdict": "fail"}, "llm.out": [{"text": "c"}]},
]


@pytest.mark.parametrize("spell", [None, json.dumps, repr])
@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("log.judge.verdict", ["pass", None, None, "fail"]),
        ("Log.JUDGE.Verdict", ["pass", None, None, "fail"]),
        ("log.llm.out.0.text", ["a", None, None, "c"]),
        ("log.llm.out.-1.text", ["b", None, None, "c"]),
        ("log.llm.out.1.text", ["b", None, None, None]),
    ],
)
def test_a_path_reads_the_same_from_records_and_from_text(spell, path, values):
    cells = [log and spell(log) for log in LOGS] if spell else LOGS
    table = pa.table({"log": [cells[-1], *cells]})[1:]
    assert column_at(table, path).to_pylist() == values
    assert column_at(table, "log.judge.reason") is None


def test_a_real_column_wins_over_a_path():
    table = pa.table({"a": [{"b": 1}], "a.b": [2]})
    assert column_at(table, "a.b").to_pylist() == [2]


@pytest.mark.parametrize(
    ("values", "is_typed"),
    [
        ([[{"role": "user", "content": "hi"}], None, []], True),
        ([[16_777_217, 2], []], True),
        ([[{"role": "user"}, {"role": "tool", "id": 7}]], False),
        ([{"content": "hi"}, {"content": [{"text": "hi"}]}], False),
        ([{"arguments": {}}], False),
        ([{"n": 1}] * 3_000 + [{"n": 1.5}], False),
    ],
)
def test_lists_and_records_come_back_as_they_were(values, is_typed):
    text = pa.array(["" if value is None else json.dumps(value) for value in values])
    column = infer_type(text, None)
    assert column.to_pylist() == values
    assert (column.type != JSON) == is_typed
    assert convert(text[:1], column.type).to_pylist() == values[:1]


def test_text_that_only_starts_like_a_list_stays_text():
    cells = ["[1, 2]", "[laughs] no [sighs]"]
    assert infer_type(pa.array(cells), None).to_pylist() == cells


@pytest.mark.parametrize(
    ("cell", "scores"),
    [
        ([0.2, 0.8], {"0": 0.2, "1": 0.8}),
        ({"type": 1, "size": None, "indices": None, "values": [0.2, 0.8]}, {"0": 0.2, "1": 0.8}),
        ({"type": 0, "size": 3, "indices": [2], "values": [1.0]}, {"2": 1.0}),
        ({"classes": ["b", "a"], "scores": [0.2, 0.8]}, {"b": 0.2, "a": 0.8}),
        ({"ids": ["7"], "displayNames": ["a"], "confidences": [0.8]}, {"a": 0.8}),
        ([{"Name": "a", "Score": 0.8}, {"Name": "b", "Score": 0.1}], {"a": 0.8, "b": 0.1}),
        ([[{"label": 1, "prob": 0.8}]], {"1": 0.8}),
        ({"a": 0.8, "b": 0.2}, {"a": 0.8, "b": 0.2}),
        ({"label": "a", "score": 0.8}, None),
        ([{"label": "a", "score": 0.8, "start": 0, "end": 3}], None),
        (["a", "b"], None),
    ],
)
def test_the_layouts_of_a_score_for_each_class(cell, scores):
    assert class_scores(cell) == scores
