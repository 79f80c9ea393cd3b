"""Labelers stay blind when a model, or a pool, comes after the choice of what they see."""

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from tests.list_pools import search_pool

N = 200
FIRST, SECOND = np.random.default_rng(0).choice(["pass", "fail"], (2, N)).tolist()
POOL = {"id": range(N), "text": [f"answer {n}" for n in range(N)], "prediction": FIRST}
REASONS = [f"because of {n}" for n in range(N)]
SEARCH = {"group": "query_id", "scale": (0, 2), "metric": "ndcg"}


def seen(study):
    return study.ask(1).column_names[1:]


def notes(study):
    return " ".join(study.status().notes)


def hits(**ranks):
    """A search pool with each result's title, and these ranks, in a record."""
    pool = search_pool()[0].to_pydict()
    fields = {"title": pool["text"], **{name: pool[column] for name, column in ranks.items()}}
    hit = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.table({name: pool[name] for name in ("id", "query_id", "rank")} | {"hit": hit})


def test_next_week_hides_what_has_come_to_tell_the_verdict():
    earlier = fl.create_study(None, POOL | {"action": ["wait"] * N, "meta": [{"lang": "en"}] * N})
    action = ["ship" if verdict == "pass" else "block" for verdict in FIRST]
    pool = POOL | {"action": action, "meta": [{"lang": "en", "verdict": v} for v in FIRST]}
    assert seen(earlier) == ["text", "action", "meta"]
    study = fl.create_study(None, pool, like=earlier)
    assert seen(study) == seen(fl.create_study(None, pool)) == ["text", "meta.lang"]
    assert 'action, from which "prediction" all but follows' in notes(study)
    assert seen(fl.create_study(None, pool, like=study)) == ["text", "meta.lang"]


def test_next_week_keeps_what_the_owner_chose_to_show():
    pool = POOL | {"reasoning": REASONS}
    earlier = fl.create_study(None, pool, show=["text", "reasoning"])
    assert seen(fl.create_study(None, pool, like=earlier)) == ["text", "reasoning"]
    blind = fl.create_study(None, pool)
    assert seen(fl.create_study(None, pool, like=blind, show="reasoning")) == ["reasoning"]


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ({"v2": SECOND, "v2_reason": REASONS, "v2_logit": np.sin(np.arange(N))}, "v2"),
        ({"v2": SECOND, "v2_p_pass": np.cos(np.arange(N))}, "v2"),
        ({"v2": [{"says": s, "rating": n % 7} for n, s in enumerate(SECOND)]}, "v2.says"),
    ],
)
def test_a_later_model_takes_its_other_outputs_out_of_view(columns, name):
    earlier = fl.create_study(None, POOL | columns)
    assert seen(earlier) == ["text", *columns]
    assert seen(fl.create_study(None, POOL | columns, like=earlier, prediction=name)) == ["text"]
    earlier.add_model(prediction=name)
    assert seen(earlier) == ["text"]
    assert f'beside "{name}"' in notes(earlier)


def test_an_added_model_leaves_inputs_in_view_whatever_their_names():
    credit = np.random.default_rng(1).random(N)
    study = fl.create_study(None, POOL | {"credit_score": credit, "answer": REASONS})
    rule = {"id": range(N), "answer": np.where(credit > 0.5, "pass", "fail")}
    study.add_model(rule, prediction="answer", name="rule")
    assert seen(study) == ["text", "credit_score", "answer"]


@pytest.mark.parametrize("gained", [("model_a", "model_b"), ("true_label",)])
def test_next_week_hides_the_fields_that_a_cold_start_does(gained):
    pool = {"left": REASONS, "right": REASONS[::-1], "meta": [{"lang": "en"}] * N}
    earlier = fl.create_study(None, pool, pair=("left", "right"))
    pool["meta"] = [{"lang": "en"} | dict.fromkeys(gained, "a")] * N
    study = fl.create_study(None, pool, like=earlier)
    assert seen(study) == ["meta.lang", "left", "right"]
    assert "labelers see it" not in notes(study)


@pytest.mark.parametrize("rank", ["rank", "hit.place"])
def test_a_rank_within_a_record_is_hidden(rank):
    pool = hits(place="rank")
    assert seen(fl.create_study(None, pool, rank=rank, **SEARCH)) == ["query_id", "hit.title"]


def test_so_is_one_that_a_record_gains_next_week():
    earlier = fl.create_study(None, hits(), rank="rank", **SEARCH)
    rows = fl.create_study(None, hits(place="rank"), like=earlier).ask(2).to_pydict()
    assert list(rows) == ["id", "query_id", "hit.title"]
    assert rows["hit.title"] == [f"page {id_}" for id_ in rows["id"]]
