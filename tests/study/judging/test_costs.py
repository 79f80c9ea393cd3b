"""Rows that cost more or less to label, and the cheapest mix of verdicts and labels."""

import sqlite3
from contextlib import closing
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from tests.list_pools import search_pool
from tests.pools import answer
from tests.study.judging.test_run_judge import Judge, blind_pool, blind_study, width


def test_draws_by_cost_give_more_precision_for_the_money():
    pool, truth, _ = blind_pool()
    minutes = np.where(np.arange(3000) % 2, 1.0, 25.0)
    pool, spent = pool.append_column("minutes", pa.array(minutes)), {None: 0, "minutes": 0}
    for rng, cost in product(range(5), spent):
        study = blind_study(pool, rng, cost=cost)
        paid = minutes[answer(study, truth, 400, 200)].sum()
        found = study.estimate()
        true = np.mean(pool["prediction"].to_numpy() == truth)
        assert abs(found.value - true) < 3.5 * found.std_error
        spent[cost] += paid * width(found) ** 2
    assert spent["minutes"] < 0.85 * spent[None]
    forecast = study.forecast(margin=0.04, label_cost=2)
    assert forecast.cost / forecast.n_more == pytest.approx(2 * paid / 400, rel=0.2)


def test_a_group_costs_the_sum_of_its_rows():
    pool, _ = search_pool(300)
    pool = pool.append_column("one", pa.array([1] * len(pool)))
    options = {"group": "query_id", "rank": "rank", "scale": (0, 2), "rng": 0}
    plain, thrifty = (fl.create_study(None, pool, cost=c, **options) for c in (None, "one"))
    assert len(thrifty.ask(100)) < len(plain.ask(100))


@pytest.mark.parametrize(
    ("cost", "method", "message"),
    [
        ([1, -1], None, 'row 2: the cost in "minutes" is missing, negative'),
        ([1, None], None, 'row 2: the cost in "minutes" is missing'),
        ([0, 0], None, "some a cost above 0"),
        (["1", "long"], None, "long"),
        ([1, 2], "random", "draws by its own rule"),
    ],
)
def test_costs_that_cannot_be_used_are_refused(cost, method, message):
    pool = blind_pool(100)[0].append_column("minutes", pa.array(cost * 50))
    with pytest.raises(fl.FewlabelsError, match=message):
        blind_study(pool, cost="minutes", method=method)


def test_the_cost_is_stored_beside_the_roles(tmp_path):
    pool = {"prediction": [0, 1], "minutes": [1, 2]}
    fl.create_study(tmp_path / "s.study", pool, cost="Minutes").close()
    with closing(sqlite3.connect(tmp_path / "s.study")) as connection:
        stored = dict(connection.execute("SELECT name, value FROM setting"))
    assert (stored["cost"], "cost" in stored["roles"]) == ('"minutes"', False)
    assert fl.load_study(tmp_path / "s.study")._file.settings.roles.cost == "minutes"


def started(verdicts=None):
    pool, truth, good = blind_pool(12_000)
    study, judge = blind_study(pool), Judge(good if verdicts is None else verdicts)
    study.run_judge(judge, 600)
    answer(study, truth, 150, 50)
    return study, judge, truth


def test_the_cheapest_mix_reaches_the_margin():
    study, judge, truth = started()
    alone = study.forecast(margin=0.018, label_cost=1)
    mix = study.forecast(margin=0.018, label_cost=1, judge_cost=0.02)
    assert mix.cost == pytest.approx(mix.n_more + 0.02 * mix.n_verdicts)
    assert mix.cost < 0.7 * alone.cost
    assert "more verdicts, at a cost of about" in str(mix)
    study.run_judge(judge, mix.n_verdicts, batch_size=1000)
    answer(study, truth, mix.n_more, 100)
    assert width(study.estimate()) / 2 == pytest.approx(0.018, rel=0.2)


def test_the_forecast_goes_past_the_judged_rows():
    study, _, truth = started()
    n_more = study.forecast(margin=0.02).n_more
    assert n_more > 600
    answer(study, truth, n_more, 200)
    assert width(study.estimate()) / 2 == pytest.approx(0.02, rel=0.2)


def test_a_judges_sample_is_no_limit_to_what_a_sampled_frame_can_reach():
    pool, truth, verdicts = blind_pool(12_000)
    study = blind_study(pool, frame_size=6000)
    study.run_judge(Judge(verdicts), 600)
    answer(study, truth, 100, 50)
    assert 1000 < study.forecast(margin=0.011).n_more < 6000


@pytest.mark.parametrize(("verdicts", "price"), [(None, 0.9), (np.arange(12_000) % 2, 0.01)])
def test_a_judge_that_is_dear_or_useless_is_not_worth_its_price(verdicts, price):
    forecast = started(verdicts)[0].forecast(margin=0.018, label_cost=1, judge_cost=price)
    assert forecast.n_verdicts == 0
    assert "not worth their price" in str(forecast)


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        ({"label_cost": 1, "judge_cost": 0.1}, "until it has given some"),
        ({"judge_cost": 0.1}, "needs label_cost"),
        ({"label_cost": -1}, "above 0"),
    ],
)
def test_prices_that_cannot_be_used_are_refused(prices, message):
    with pytest.raises(fl.FewlabelsError, match=message):
        blind_study(blind_pool(100)[0]).forecast(margin=0.05, **prices)
