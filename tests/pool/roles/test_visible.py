"""What labelers are kept from seeing, and what they must still see."""

import json

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.sample import sample_pool

N = 200
RNG = np.random.default_rng(0)
P = RNG.random(N)
VERDICT = np.where(P > 0.5, "pass", "fail")
TEXT = [f"Could you say more about order {i}, please?" for i in range(N)]


def shown(columns, **options):
    sample = sample_pool(pa.table(columns), PoolRequest(**options))
    return set(sample.roles.show), " ".join(sample.notes)


@pytest.mark.parametrize(
    "column",
    [
        (100 * P).round(),
        P.round(1),
        ["error", *(f"{1 - p:.4f}" for p in P[1:])],
        np.log(P / (1 - P)),
        np.maximum(P, 1 - P),
        np.where(P > 0.5, "allow", "block"),
        np.where(P > 0.5, None, [f"rule {i} of the handbook" for i in range(N)]),
        [f"On reading case {i} twice, I would say that it {v}es." for i, v in enumerate(VERDICT)],
    ],
)
def test_a_column_that_all_but_fixes_an_output_is_hidden_whatever_its_name(column):
    columns = {"text": TEXT, "prediction": VERDICT, "score": P, "z": column}
    seen, notes = shown(columns)
    assert seen == {"text"}
    assert "do not see z, from which" in notes
    assert shown(columns, show=["z"]) == ({"z"}, "")


def test_columns_that_are_only_related_to_the_outputs_are_shown():
    related = {
        "amount": P + RNG.normal(0, 0.15, N),
        "region": np.where(RNG.random(N) < P, "north", "south"),
        "text": TEXT,
    }
    order = np.argsort(P)  # a sorted pool gives nothing away in a column of distinct texts
    columns = pa.table(related | {"prediction": VERDICT, "score": P}).take(order)
    assert shown(columns) == (set(related), "")


def test_an_input_is_shown_but_no_copy_of_its_score():
    seen, notes = shown({"prediction": VERDICT, "score": P, "size": P**3, "z": 100 * P})
    assert seen == {"size"}
    assert "for lack of anything else" in notes
    columns = {"prediction": VERDICT, "score": P, "text": TEXT, "x0": P**3, "x1": 100 * P}
    assert shown(columns)[0] == {"text", "x0"}


@pytest.mark.parametrize(
    ("output", "hidden", "kept"),
    [
        ("judge_verdict", ["judge_why", "JudgeNotes", "reasoning"], ["answer", "judgeable"]),
        ("gpt", ["gpt_why"], ["return_reason"]),
        ("verdict_gpt", ["why_gpt"], ["answer_gpt", "why"]),
        ("model_label", ["model_rationale", "rawPrediction"], ["model_response"]),
        ("is_spam", ["eval_score"], ["is_mobile", "eval_prompt"]),
    ],
)
def test_columns_that_are_named_like_an_outputs_own(output, hidden, kept):
    columns = {output: VERDICT} | dict.fromkeys(hidden + kept, TEXT)
    assert shown(columns, predictions=[output])[0] == set(kept)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_record_is_shown_whole_or_without_what_would_tell(tmp_path, as_text):
    pool = [
        {
            "request": {"text": TEXT[i], "size": i % 7},
            "response": {"text": TEXT[i], "check": {"verdict": VERDICT[i], "note": TEXT[i]}},
            "meta": {"shop": "ab"[i % 2], "copy": 7 if P[i] > 0.5 else 9, "label": "pass"},
        }
        for i in range(N)
    ]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, pool)))
    source = tmp_path / "p.jsonl" if as_text else pa.Table.from_pylist(pool)
    study = fl.create_study(None, source, judge="response.check.verdict", pos_label="pass")
    [row] = study.ask(1).to_pylist()
    assert list(row) == ["id", "request", "response.text", "meta.shop"]
    assert row["request"] == pool[row["id"]]["request"]
