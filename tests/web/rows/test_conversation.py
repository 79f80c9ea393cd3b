import json

import pyarrow as pa
import pytest

from fewlabels.values.conversation import read_conversation
from fewlabels.web.rows.markdown import looks_like_markdown, markdown_tree
from fewlabels.web.rows.summaries import CommonOpenings

CALL = {"name": "stock", "arguments": '{"item": "bell"}'}
LOGS = {
    "openai": [
        {"role": "user", "content": "Bells?"},
        {"role": "assistant", "content": None, "tool_calls": [{"function": CALL}]},
        {"role": "tool", "content": "4"},
    ],
    "responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "Bells?"}]},
        {"type": "function_call", **CALL},
        {"type": "function_call_output", "output": "4"},
    ],
    "anthropic": [
        {"role": "user", "content": [{"type": "text", "text": "Bells?"}]},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "name": "stock", "input": {"item": "bell"}}],
        },
        {"role": "user", "content": [{"type": "tool_result", "content": "4"}]},
    ],
    "sharegpt": {
        "conversations": [
            {"from": "human", "value": "Bells?"},
            {"from": "gpt", "function_call": CALL},
            {"from": "observation", "value": "4"},
        ]
    },
}
AS_STORED = {
    "list": lambda log: log,
    "csv": json.dumps,
    "parquet": lambda log: pa.scalar(log).as_py(),
}


@pytest.mark.parametrize("stored", AS_STORED.values(), ids=AS_STORED)
@pytest.mark.parametrize("log", LOGS.values(), ids=LOGS)
def test_each_kind_of_log_gives_the_same_parts(log, stored):
    turns = read_conversation(stored(log))
    assert [turn.side for turn in turns[:2]] == ["user", "assistant"]
    assert [[part[:2] for part in turn.parts] for turn in turns] == [
        [("Bells?", None)],
        [("item: bell", "Calls stock")],
        [("4", "Result")],
    ]


@pytest.mark.parametrize(
    "value",
    ["[1, 2]", "[" * 5000, "{x", [], [{"role": 3, "content": "x"}], {"role": "nurse"}, None],
)
def test_other_cells_are_no_conversation(value):
    assert read_conversation(value) is None


def test_no_field_of_a_message_is_dropped():
    [turn] = read_conversation([{"role": "assistant", "content": "No.", "refusal": "unsafe"}])
    assert [part[:2] for part in turn.parts] == [("No.", None), ("unsafe", "refusal")]


@pytest.mark.parametrize(
    "text", ["[x]: kept", "> " * 60 + "kept", "*a " * 900 + "kept" + " a*" * 900, "<!-- kept -->"]
)
def test_markdown_hides_no_text(text):
    tree = markdown_tree(text)
    assert tree is None or "kept" in json.dumps(tree)


def test_plain_text_is_left_as_it_is():
    assert not any(map(looks_like_markdown, ["*** WIN £5*2 ***", "- Mum", "#1 fan", "2**3 or 4"]))
    assert all(map(looks_like_markdown, ["a **b** c", "# Title", "a | b\n---|---", "run `ls` now"]))


def test_a_summary_skips_a_template():
    template = "Read the review below, and say what the customer wants. Review: "
    texts = [template + word for word in ("late again", "broken", "fine", "too dear")]
    assert CommonOpenings(texts).own_part(texts[1]) == "…broken"
    assert CommonOpenings([template] * 3).own_part(template.strip()) == ""
    assert CommonOpenings(["a b", "a c"]).own_part("a b") == "a b"
