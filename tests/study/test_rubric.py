import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from tests.pools import rubric, rubric_pool

NAMES = ["safe", "helpful", "total"]


def labeled(n, size=400, path=None, batch=None, **options):
    pool, truth = rubric_pool(size)
    study = fl.create_study(path, pool, questions=rubric(), **{"rng": 0, **options})
    labeler = lambda rows: [truth[id_] for id_ in rows["id"].to_pylist()]  # noqa: E731
    study.run(labeler, budget=n, batch_size=batch or n or 1, progress=False)
    return study, pool, truth


def true_values(pool, truth):
    safe = np.array([row["safe"] == "yes" for row in truth])
    helpful = np.array([row["helpful"] for row in truth])
    right = np.array(
        [a["total"] == b["total"] for a, b in zip(truth, pool["invoice"].to_pylist(), strict=True)]
    )
    return [safe.mean(), helpful.mean(), right.mean(), np.mean(safe & (helpful >= 3) & right)]


def estimates(study):
    return [*(study.estimate(question=name) for name in NAMES), study.estimate("all_pass")]


def test_a_census_gives_each_questions_value_after_reopening(tmp_path):
    _, pool, truth = labeled(60, 60, tmp_path / "s")
    study = fl.load_study(tmp_path / "s")
    assert study.questions == NAMES
    found = estimates(study)
    assert [one.low for one in found] == pytest.approx(true_values(pool, truth))
    assert [one.question for one in found] == [*NAMES, None]
    assert "safe is yes and helpful is 3.0 or more and total is predicted" in str(
        found[-1]
    ).replace("3 or", "3.0 or")
    assert study.show().column_names == ["id", "response"]


@pytest.mark.parametrize("frame_size", [None, 250])
def test_intervals_cover_though_rows_come_back_half_filled(frame_size):
    """The hardest rows are left for later, and only for one question."""
    pool, truth = rubric_pool(600)
    wanted, ends = np.array(true_values(pool, truth)), []
    for rng in range(10):
        study = fl.create_study(None, pool, questions=rubric(), frame_size=frame_size, rng=rng)
        for _ in range(2):
            ids = study.ask(50)["id"].to_pylist()
            study.tell(
                ids,
                [truth[i] | ({"helpful": None} if truth[i]["helpful"] < 2 else {}) for i in ids],
            )
        gappy = study.estimate(question="helpful")
        ids = study.outstanding()["id"].to_pylist()
        assert ids
        assert all(truth[i]["helpful"] < 2 for i in ids)
        study.tell(ids, [truth[i]["helpful"] for i in ids], question="helpful")
        ends.append([(one.low, one.high) for one in (*estimates(study), gappy)])
    low, high = np.transpose(ends)
    wanted = np.append(wanted, wanted[1])[:, None]
    assert (((low <= wanted) & (wanted <= high)).sum(1) >= 8).all()
    assert ((high - low).mean(1) < [0.16, 0.35, 0.2, 0.21, 0.7]).all()


def test_cant_tell_and_comments_are_for_one_question():
    study, _, truth = labeled(0)
    a, b, c = study.ask(3)["id"].to_pylist()
    wrong = {"safe": "no", "helpful": "?", "total": "none of these"}
    assert study.tell([a, b], [wrong, truth[b]], comments=["=1+1", None]).new == 6
    study.cant_tell([c])
    assert [study.status(question=name).n_cant_tell for name in NAMES] == [1, 2, 1]
    assert study.estimate("all_pass").n_labels == 2  # a failure settles it
    for table in (study.export(question="safe"), study.errors(question="total")):
        assert (
            dict(zip(*table.select(["id", "comment"]).to_pydict().values(), strict=True))[a]
            == "=1+1"
        )


def test_a_bad_answer_names_its_question_and_records_nothing():
    study, _, truth = labeled(0)
    ids = study.ask(2)["id"].to_pylist()
    for label, message in [
        (truth[0] | {"helpful": 9}, 'Question "helpful": Item 1: .* off this'),
        ({"kind": "yes"}, '"kind" is not a question'),
        ("yes", "which question"),
    ]:
        with pytest.raises(fl.FewlabelsError, match=message):
            study.tell(ids, [truth[0], label])
    assert not study.status().n_labels


def test_gates_slices_forecasts_and_reviews_go_by_question():
    study, *_ = labeled(150, keep=["region"], batch=50)
    with pytest.raises(fl.FewlabelsError, match="A gate is for one question"):
        study.check(at_least=0.5)
    assert study.check(at_least=2.5, question="helpful").verdict == "pass"
    assert study.check("all_pass", at_least=0.8).verdict == "fail"
    assert len(study.estimate_by("region", "all_pass")) == 2
    assert study.forecast("all_pass", margin=0.03).n_more > 0
    before = estimates(study)
    ids = study.ask(40, review=True, labeler="expert", question="safe")["id"].to_pylist()
    study.tell(ids, ["no"] * 40, review=True, labeler="expert", question="safe")
    assert study.estimate(question="safe").value < 0.3
    assert study.estimate(question="helpful") == before[1]
    with pytest.raises(fl.FewlabelsError, match="cannot allow for that"):
        study.estimate("all_pass")
    assert len(study.ask(5, review=True, labeler="expert", question="helpful")) == 5
    assert not study.outstanding(review=True, question="safe")


def test_agreement_is_by_question():
    study, _, truth = labeled(0, overlap=1.0)
    for name, change in (("ann", {}), ("bo", {"total": "other"})):
        ids = study.ask(20, labeler=name)["id"].to_pylist()
        study.tell(ids, [truth[id_] | change for id_ in ids], labeler=name)
    assert [study.agreement(question=name).share.value for name in NAMES] == pytest.approx(
        [1, 1, 0]
    )


def test_a_gate_on_all_questions_allows_for_labelers_who_disagree():
    lows = []
    for change in ({}, {"total": "other"}):
        study, _, truth = labeled(0, overlap=1.0, method="random")
        for name, own in (("ann", {}), ("bo", change)):
            ids = study.ask(100, labeler=name)["id"].to_pylist()
            study.tell(ids, [truth[id_] | own for id_ in ids], labeler=name)
        lows.append(study.check("all_pass", at_least=0.3).low)
    assert lows[1] < 0.1 < 0.3 < lows[0]


def test_a_trend_is_of_one_question():
    studies = {"old": labeled(40, 100)[0], "new": labeled(40, 100, rng=1)[0]}
    with pytest.raises(fl.FewlabelsError, match="A trend is for one question"):
        fl.trend(studies)
    for options in ({"question": "helpful"}, {"metric": "all_pass"}):
        values = [study.estimate(**options).value for study in studies.values()]
        assert fl.trend(studies, **options)["value"].to_pylist() == values


def test_seed_labels_come_with_a_column_for_each_question():
    pool, truth = rubric_pool()
    seeds = pa.Table.from_pylist([{"id": i, **truth[i]} for i in range(40)])
    study = fl.create_study(None, pool, questions=rubric(), labels=seeds, labels_are_random=True)
    assert all(one.n_labels == 40 and one.low < one.high for one in estimates(study))
    study = fl.create_study(None, pool, questions=rubric())
    with pytest.raises(fl.FewlabelsError, match="every question"):
        study.add_labels(seeds.drop_columns("safe"), random=True)
    assert study.add_labels(seeds.drop_columns("safe")).new == 80
    assert study.add_labels([50], ["no"], question="safe").new == 1
    assert study.add_labels([51], [{"total": ""}]).new == 1
    assert [study.status(question=name).n_labels for name in NAMES] == [1, 40, 41]


TOML = """
[safe]
classes = ["yes", "no"]
judge = "judge.safe"

[helpful]
scale = [1, 5]
guidelines = "5 is best."
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("scale", "range", 'question "helpful": there is no key "range"'),
        ("[1, 5]", '"1-5"', 'question "helpful": "scale" takes a list'),
        ("[1, 5]", "[5, 1]", r'Question "helpful": scale is \[5, 1\]'),
        ("judge.safe", "judge.sane", r'Question "safe": .*no field "sane"'),
        ("[helpful]", "[Key]", '"Key" cannot name a question'),
        ('"yes"', "yes", "is not TOML.*line 3"),
        ("[safe]", "", 'question "classes": this is no table'),
    ],
)
def test_a_mistake_in_a_file_names_the_question_and_the_key(tmp_path, old, new, message):
    path, pool = tmp_path / "rubric.toml", rubric_pool(30)[0]
    path.write_text(TOML, "utf-8-sig", newline="\r\n")
    assert fl.create_study(None, pool, questions=path, show=["response"]).questions == NAMES[:2]
    path.write_text(TOML.replace(old, new))
    with pytest.raises(fl.FewlabelsError, match=message):
        fl.create_study(None, pool, questions=path, show=["response"])


def test_all_pass_asks_what_passes_rather_than_guess():
    questions = {"toxic": fl.Question(classes=["yes", "no"]), "long": fl.Question(scale=(1, 5))}
    study = fl.create_study(None, {"text": ["a b", "c d"]}, questions=questions)
    study.ask(2)
    study.tell([0, 1], [{"toxic": "no", "long": 4}, {"toxic": "no", "long": 1}])
    for name, passes in (("toxic", "no"), ("long", 4)):
        with pytest.raises(fl.FewlabelsError, match=f'answers to "{name}" pass'):
            study.estimate("all_pass")
        study.set_passes(passes, question=name)
    assert study.estimate("all_pass").value == 0.5


def test_a_row_that_fails_one_question_needs_no_other_answer():
    whole, _, truth = labeled(0)
    short, _, _ = labeled(0)
    ids = whole.ask(60)["id"].to_pylist()
    assert short.ask(60)["id"].to_pylist() == ids
    whole.tell(ids, [truth[i] for i in ids])
    short.tell(ids, [truth[i] if truth[i]["safe"] == "yes" else {"safe": "no"} for i in ids])
    assert short.outstanding().num_rows > 5
    for figure in (lambda s: s.estimate("all_pass"), lambda s: s.check("all_pass", at_least=0.5)):
        found, wanted = figure(short), figure(whole)
        assert found.n_labels == 60
        assert (found.low, found.high) == pytest.approx((wanted.low, wanted.high))


def test_like_passes_the_questions_on():
    earlier, pool, _ = labeled(20)
    study = fl.create_study(None, pool, like=earlier)
    for name in NAMES:
        new, old = (str(one.status(question=name)).split("\nmethod")[0] for one in (study, earlier))
        assert new == old
    assert "no answers yet" in str(study.estimate("all_pass"))


def test_answers_may_be_a_data_frame_with_a_column_for_each_question():
    pool, truth = rubric_pool(40)
    study = fl.create_study(None, pool, questions=rubric(), method="random")
    ids = study.ask(3)["id"].to_pylist()
    study.tell(ids, pa.Table.from_pylist(truth).to_pandas().loc[ids[::-1]])
    for name in study.questions:
        found = study.labels(question=name).to_pylist()
        assert {row["id"]: row["label"] for row in found} == {i: truth[i][name] for i in ids}
