"""A judge that is a function: its rows, its verdicts, and what the study makes of them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fewlabels as fl
from tests.list_pools import search_pool, span_pool, tag_pool
from tests.pools import (
    answer,
    binary_pool,
    judged_pool,
    multiclass_pool,
    paired_pool,
    rated_pool,
    regression_pool,
    rubric,
    rubric_pool,
    transcript_pool,
)


class Judge:
    """Looks its verdicts up, and remembers what it was asked."""

    def __init__(self, verdicts, dies_after=None):
        self.verdicts, self.dies_after, self.seen = verdicts, dies_after, []

    def __call__(self, rows):
        if self.dies_after is not None and len(self.seen) >= self.dies_after:
            raise KeyboardInterrupt
        self.columns, ids = rows.column_names, rows["id"].to_pylist()
        self.seen += ids
        return [self.verdicts[id_] for id_ in ids]


def blind_pool(n=3000):
    """Nothing foretells the model's errors but a judge, which is right on 96% of the rows."""
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=n)
    prediction, verdicts = (truth ^ (rng.random(n) < rate) for rate in (0.25, 0.04))
    columns = {"id": np.arange(n), "prediction": prediction, "team": np.arange(n) % 10 == 0}
    return pa.table(columns), truth, verdicts


def blind_study(pool, rng=0, path=None, **options):
    return fl.create_study(path, pool, features=[], keep=["team"], rng=rng, **options)


def width(estimate):
    return estimate.high - estimate.low


def failing_on_hard_rows(study, truth, verdicts):
    wrong = blind_pool()[0]["prediction"].to_numpy() != truth
    study.run_judge(Judge(np.where(wrong, None, verdicts)), 900)


def killed_and_called_again(study, truth, verdicts):
    answer(study, truth, 20)
    with pytest.raises(KeyboardInterrupt):
        study.run_judge(Judge(verdicts, dies_after=300), 600)
    answer(study, truth, 20)
    study.run_judge(Judge(verdicts), 700)


@pytest.mark.parametrize("run", [failing_on_hard_rows, killed_and_called_again])
def test_the_estimate_is_unbiased_and_its_interval_holds_and_is_narrower(run):
    (pool, truth, verdicts), found = blind_pool(), []
    for rng in range(40):
        study = blind_study(pool, rng)
        run(study, truth, verdicts)
        answer(study, truth, 160 - study.estimate().n_labels, 40)
        found.append(study.estimate())
    true = np.mean(pool["prediction"].to_numpy() == truth)
    errors = np.array([one.value - true for one in found])
    assert abs(errors.mean()) < 3 * errors.std() / len(errors) ** 0.5
    assert errors.std() < 1.25 * np.mean([one.std_error for one in found])
    assert np.mean([one.low <= true <= one.high for one in found]) >= 0.85
    by_chance = 2 * 1.96 * (true * (1 - true) / 160) ** 0.5
    assert np.mean(list(map(width, found))) < 0.85 * by_chance


def test_the_interval_counts_the_error_of_the_judges_own_sample():
    """A perfect judge leaves no other: the margin is about that of 300 labels, and no less."""
    pool, truth, _ = blind_pool()
    study = blind_study(pool)
    study.run_judge(Judge(truth), 300)
    answer(study, truth, 150, 50)
    assert 0.9 < study.estimate().std_error / (0.25 * 0.75 * 0.9 / 300) ** 0.5 < 1.25


def test_people_get_mostly_judged_rows_and_no_verdict():
    pool, truth, verdicts = blind_pool()
    study, judge = blind_study(pool), Judge(verdicts)
    columns = study.show().column_names
    assert str(study.run_judge(judge, 600, name="llm")).startswith('Verdicts of "llm": 600 new')
    assert judge.columns == study.ask(0, blind=True).column_names == columns
    assert study.estimate().n_labels == 0
    assert np.isin(answer(study, truth, 100, 20), judge.seen).mean() > 0.7


def test_a_useless_judge_costs_next_to_nothing():
    (pool, truth), widths = binary_pool(3000), np.zeros(2)
    for rng in range(4):
        for is_run in (0, 1):
            study = fl.create_study(None, pool, rng=rng)
            if is_run:
                study.run_judge(Judge(np.random.default_rng(rng).integers(2, size=3000)), 400)
            answer(study, truth, 200, 50)
            widths[is_run] += width(study.estimate())
    assert widths[1] < 1.08 * widths[0]


def test_labeling_goes_on_past_the_judged_rows_to_an_exact_figure():
    pool, truth, verdicts = blind_pool(400)
    study, true = blind_study(pool), np.mean(pool["prediction"].to_numpy() == truth)
    study.run_judge(Judge(verdicts), 150)
    answer(study, truth, 300, 50)
    assert study.estimate().low < true < study.estimate().high < true + 0.06
    answer(study, truth, 100)
    assert study.estimate().low == study.estimate().high == pytest.approx(true)


def test_a_killed_run_keeps_its_verdicts_and_no_row_is_judged_twice(tmp_path):
    pool, _, verdicts = blind_pool()
    first, second = Judge(verdicts, dies_after=100), Judge(verdicts)
    with blind_study(pool, path=tmp_path / "s.study") as study, pytest.raises(KeyboardInterrupt):
        study.run_judge(first, 300)
    with fl.load_study(tmp_path / "s.study") as study:
        assert study.run_judge(second).new == 200
        assert study.run_judge(second, 10**6).new == 2700
        assert study.run_judge(second, 10).new == 0
    assert sorted(first.seen + second.seen) == list(range(3000))


def test_a_second_judge_sees_the_first_ones_rows():
    pool, truth, verdicts = blind_pool()
    study, judges = blind_study(pool), {"small": Judge(verdicts), "large": Judge(truth)}
    for name, judge in judges.items():
        study.run_judge(judge, 300, name=name)
    assert judges["small"].seen == judges["large"].seen
    answer(study, truth, 40)
    assert [judge.name for judge in study.estimate().judges] == list(judges)


def test_the_judges_own_figure_and_agreement_are_the_pools():
    """The judge errs only where the model is unsure, and those rows are drawn most."""
    pool, truth = binary_pool(4000, sharpness=6)
    verdicts = np.where(np.abs(pool["score"].to_numpy() - 0.5) < 0.35, 1 - truth, truth)
    study = fl.create_study(None, pool, features=[], rng=0)
    answer(study, truth, 50)
    study.run_judge(Judge(verdicts), 1200, name="llm")
    answer(study, truth, 250, 50)
    [own], agreement = study.estimate().judges, study.estimate("accuracy", model="LLM")
    assert own.value == pytest.approx(np.mean(pool["prediction"].to_numpy() == verdicts), abs=0.02)
    assert agreement.low < np.mean(verdicts == truth) < agreement.high < agreement.low + 0.15
    assert 'judge "llm" has accuracy' in str(study.estimate())


def test_all_that_a_study_answers_works_after_a_judge(tmp_path):
    pool, truth, verdicts = blind_pool()
    pool = pool.append_column("rival", pa.array(truth ^ (np.arange(3000) % 10 == 1)))
    study = blind_study(pool, prediction=["prediction", "rival"])
    study.run_judge(Judge(verdicts), 900)
    answer(study, truth, 240, 40)
    right = pool["prediction"].to_numpy() == truth
    _, small = study.estimate_by("team")
    assert small.low < right[::10].mean() < small.high < small.low + 0.45
    assert study.compare().low < 0.9 - right.mean() < study.compare().high
    assert study.check(at_least=0.6).verdict == "pass"
    assert study.check(at_least=0.85).verdict == "fail"
    labeled = study.labels()
    assert labeled["weight"].to_numpy().min() > 0
    fl.report(study, tmp_path / "r.html")
    assert "alone says" in (tmp_path / "r.html").read_text()
    ids = study.ask(80, review=True, labeler="expert")["id"].to_pylist()
    study.tell(ids, truth[ids], review=True, labeler="expert")
    assert study.estimate().low < right.mean() < study.estimate().high < right.mean() + 0.15


def without(made, *names):
    return made[0].drop_columns(list(names)), made[1]


KINDS = {
    "classes": (lambda: multiclass_pool(600), {}),
    "many classes": (lambda: multiclass_pool(600, classes=list("abcdefghijklmn")), {}),
    "numbers": (lambda: regression_pool(600), {"metric": "mae"}),
    "amounts": (lambda: without(regression_pool(600), "prediction", "size"), {"metric": "mean"}),
    "no model": (
        lambda: without(judged_pool(600), "verdict"),
        {"metric": "prevalence", "classes": ["pass", "fail"], "pos_label": "pass"},
    ),
    "another judge": (lambda: judged_pool(600), {"judge": "verdict", "pos_label": "pass"}),
    "scale": (lambda: without(rated_pool(600), "harsh", "fair"), {"scale": (1, 5)}),
    "pair": (lambda: without(paired_pool(600), "winner"), {"pair": ("left", "right")}),
    "tags": (lambda: without(tag_pool(600), "other"), {}),
    "spans": (lambda: without(span_pool(600), "other"), {}),
    "text": (lambda: transcript_pool(600), {"label_type": "text"}),
    "groups": (lambda: search_pool(400), {"group": "query_id", "rank": "rank", "scale": (0, 2)}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_true_judge_narrows_the_interval_for_every_kind_of_label(kind):
    make, options = KINDS[kind]
    (pool, truth), found = make(), []
    for budget in (0, 350):
        study = fl.create_study(None, pool, rng=0, **options)
        assert study.run_judge(Judge(truth), budget).new == budget
        study.run(Judge(truth), budget=90, batch_size=30)
        found.append(study.estimate())
    alone, judged = found
    assert width(judged) < 0.95 * width(alone)
    assert judged.judges[-1].low < 0 < judged.judges[-1].high


def test_a_judge_answers_one_question_of_several():
    pool, truth = rubric_pool(600)
    study = fl.create_study(None, pool, questions=rubric(), rng=0)
    judge = Judge([row["helpful"] for row in truth])
    with pytest.raises(fl.FewlabelsError, match="Name one with question="):
        study.run_judge(judge, 300)
    study.run_judge(judge, 300, question="helpful", name="llm")
    study.run(Judge(truth), budget=90, batch_size=30)
    assert study.estimate(question="helpful").judges[-1].name == "llm"
    assert "llm" not in [one.name for one in study.estimate(question="safe").judges]
    assert 0 < width(study.estimate("all_pass")) < 0.25


@pytest.mark.parametrize(
    "form", [pa.table, pd.DataFrame, dict, lambda columns: pa.table(columns).to_pylist()]
)
def test_a_confidence_tells_which_verdicts_to_trust(form):
    pool, truth, _ = blind_pool()
    is_sure = np.arange(3000) % 4 > 0
    verdicts = np.where(is_sure, truth, np.random.default_rng(1).integers(2, size=3000))

    def judge(rows):
        ids = rows["id"].to_numpy()
        return form({"verdict": verdicts[ids], "confidence": np.where(is_sure[ids], 0.99, 0.6)})

    study = blind_study(pool)
    study.run_judge(judge, 3000, batch_size=3000)
    assert np.mean(~is_sure[answer(study, truth, 200, 50)]) > 0.3


@pytest.mark.parametrize(
    ("judge", "options", "message"),
    [
        ("gpt", {}, "must be a function"),
        (lambda rows: [1], {}, "50 ids and 1 labels"),
        (lambda rows: ["maybe"] * len(rows), {}, "first calls gave no verdict.*maybe"),
        (lambda rows: pa.table({"label": rows["id"]}), {}, 'no column "verdict"'),
        (len, {"name": "Prediction"}, "another name"),
        (len, {"budget": None}, "on how many rows"),
        (len, {"budget": -1}, "budget"),
    ],
)
def test_a_run_that_cannot_work_is_refused_and_spoils_no_row(judge, options, message):
    pool, _, verdicts = blind_pool(200)
    study = blind_study(pool)
    with pytest.raises(fl.FewlabelsError, match=message):
        study.run_judge(judge, **{"budget": 100} | options)
    assert study.run_judge(Judge(verdicts), 200).new == 200


def test_a_method_that_cannot_use_verdicts_is_refused():
    with pytest.raises(fl.FewlabelsError, match="no use of verdicts"):
        blind_study(blind_pool(200)[0], method="random").run_judge(len, 10)


def test_a_judge_can_be_run_before_and_after_rows_are_added():
    pool, truth, verdicts = blind_pool()
    study, judge = blind_study(pool[:1500]), Judge(verdicts)
    study.run_judge(judge, 450)
    answer(study, truth, 80, 40)
    study.add_rows(pool[1500:])
    answer(study, truth, 20)
    study.run_judge(judge, 450)
    assert np.mean(np.array(judge.seen[450:]) >= 1500) > 0.9
    answer(study, truth, 120, 40)
    found, agreement = study.estimate(), study.estimate("accuracy", model="judge")
    assert found.low < np.mean(pool["prediction"].to_numpy() == truth) < found.high
    assert agreement.low < np.mean(verdicts == truth) < agreement.high
    assert max(width(found), width(agreement)) < 0.11
    assert study.forecast(margin=0.025, label_cost=1, judge_cost=0.01).n_verdicts


def test_the_verdicts_are_listed_with_weights_that_stand_for_the_pool():
    pool, _, verdicts = blind_pool()
    study = blind_study(pool)
    study.run_judge(Judge(verdicts), 300)
    listed = study.verdicts().to_pydict()
    assert listed["verdict"] == [str(verdicts[id_]) for id_ in listed["id"]]
    assert sum(listed["weight"]) == pytest.approx(3000, rel=0.02)
    assert "judge (300 verdicts)" in str(study.status())
