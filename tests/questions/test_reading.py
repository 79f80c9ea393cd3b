"""People's and judges' values go through one reader."""

import pytest

import fewlabels as fl
from tests.exchange.sheet_tools import command, recorded

PAIR, SCALE = {"pair": ("left", "right")}, {"scale": (1, 10)}
GUARD = {"classes": ["safe", "unsafe"]}


def judged(verdicts, **options):
    sides = dict.fromkeys(options.get("pair", ()), ["text"] * len(verdicts))
    pool = {"verdict": verdicts, **sides}
    return fl.create_study(None, pool, judge="verdict", method="random", **options)


def verdicts_of(study):
    return study.ask(999, blind=False).sort_by("id")["verdict"].to_pylist()


@pytest.mark.parametrize(
    ("options", "read"),
    [
        (PAIR, {"model_a": "a", "[[C]]": "tie", "tie (bothbad)": "tie", "Response B": "b"}),
        (PAIR, {"Not [[A]].\n\nMy final verdict is: [[B>>A]]": "b", "[[A=B]]": "tie"}),
        (SCALE, {"It has 3 flaws.\n\nRating: [[7]]": 7, "Feedback: fine [RESULT] 4": 4}),
        (SCALE, {"Score: 2\nFinal score: **8/10**": 8, "<score>6</score>": 6, "Rating: 4,5": 4.5}),
        (GUARD, {"\n\nunsafe\nS1,S10": "unsafe", "It is not unsafe.\nVerdict: SAFE": "safe"}),
        (
            PAIR | {"synonyms": {1: "a", "2": "b", 1.5: "tie"}},
            {"1.0": "a", "[[2]]": "b", "1.5": "tie"},
        ),
        (GUARD, {"<think>\nVerdict: unsafe\n</think>\nsafe": "safe", "Fine. Label: safe": "safe"}),
        (SCALE | {"synonyms": {"great": 9}}, {"Great": 9, "3": 3}),
    ],
)
def test_a_person_and_a_judge_are_read_alike(options, read):
    study = judged(list(read), **options)
    assert verdicts_of(study) == list(read.values())
    study.add_labels({"id": range(len(read)), "label": list(read)})
    assert recorded(study) == dict(enumerate(read.values()))


@pytest.mark.parametrize(
    ("options", "good", "bad"),
    [
        (GUARD, "safe", "safe\nunsafe"),
        (PAIR, "a", "[[A]] or [[B]], hard to say"),
        (SCALE, "7", "Score: 2\nScore: 9"),
        (SCALE, "7", "-1"),
        (SCALE, "7", "999"),
    ],
)
def test_what_holds_no_label_or_two_is_none(options, good, bad):
    study = judged([good, bad], **options)
    assert verdicts_of(study)[1] is None
    with pytest.raises(fl.FewlabelsError, match="Nothing was recorded"):
        study.add_labels([1], [bad])


@pytest.mark.parametrize("failure", ["NOT_PARSABLE", "-1", "-999", "APIConnectionError"])
def test_a_failed_call_is_no_class_however_common(failure):
    study = judged(["safe", "unsafe\nS2", failure] * 5)
    assert verdicts_of(study)[:3] == ["safe", "unsafe", None]


def test_minus_one_may_be_a_label():
    assert judged([-1, 1] * 5).status().classes == (-1, 1)
    assert verdicts_of(judged([-1, 2], scale=(-2, 2))) == [-1, 2]
    assert verdicts_of(judged([-1, -3, 2, -999], metric="mean")) == [-1, -3, 2, None]
    with pytest.raises(fl.FewlabelsError, match="-1 may be a class or a failed call"):
        judged([-1, 0, 1] * 5)


@pytest.mark.parametrize("lost", ["violation", "I would say that this is unsafe, all in all"])
def test_a_class_that_may_be_mostly_unreadable_is_asked_about(lost):
    verdicts = ["safe"] * 30 + ["unsafe"] * 2 + [lost] * 8
    with pytest.raises(fl.FewlabelsError, match=r'says "unsafe" on 2 rows, and 8 .*--synonyms'):
        judged(verdicts, **GUARD)
    assert verdicts_of(judged(verdicts, **GUARD, synonyms={lost: "unsafe"}))[-1] == "unsafe"
    assert verdicts_of(judged(verdicts, **GUARD, synonyms={lost: None}))[-1] is None


def test_json_in_a_fence_or_within_a_message():
    replies = ['{"v": "pass"}', '```json\n{"v": "fail"}\n```', 'Here you are: {"v": "pass"} Bye.']
    for pool, path in (
        ({"reply": replies}, "reply.v"),
        ({"choices": [[{"content": reply}] for reply in replies]}, "choices.0.content.v"),
    ):
        rows = fl.create_study(None, pool, judge=path, show=[]).ask(3, blind=False)
        assert rows.sort_by("id")[path].to_pylist() == ["pass", "fail", "pass"]


def test_synonyms_serve_predictions_and_tags_and_are_passed_on(tmp_path):
    (pool := tmp_path / "p.csv").write_text("prediction\nLABEL_0\nLABEL_1\nspam\n")
    assert command("init", tmp_path / "s", pool, "--synonyms", "LABEL_0=ham,LABEL_1=spam") == 0
    study = fl.create_study(None, pool, like=tmp_path / "s")
    study.add_labels(range(3), ["ham", "LABEL_1", "spam"])
    assert (study.status().classes, study.estimate().value) == (("ham", "spam"), 1)
    study = fl.create_study(
        None, {"prediction": [["defect"], ["bill"]]}, synonyms={"defect": "bug"}
    )
    study.add_labels(range(2), ["defect", ["bill"]])
    assert (study.status().classes, study.estimate().value) == (("bill", "bug"), 1)


@pytest.mark.parametrize(
    ("synonyms", "message"),
    [({"a": "b"}, "itself a label"), ({"1": "c"}, "no label of this"), (["1"], "takes values")],
)
def test_bad_synonyms(synonyms, message):
    with pytest.raises(fl.FewlabelsError, match=message):
        judged(["a", "b"], synonyms=synonyms, **PAIR)


@pytest.mark.parametrize(
    "names", [["Mb", "MB", "kB"], ["Polish", "polish", "French"], ["us", "US"]]
)
def test_classes_that_differ_in_case_alone_are_asked_about(names):
    with pytest.raises(fl.FewlabelsError, match="one class or two"):
        fl.create_study(None, {"prediction": names * 20})
    study = fl.create_study(None, {"prediction": names * 20}, classes=names)
    assert study.status().classes == tuple(names)


def test_careless_capitals_are_one_class_and_sentences_are_none():
    careless = ["spam", "spam", "SPAM", "ham", "ham", "Ham"] * 20
    assert fl.create_study(None, {"prediction": careless}).status().classes == ("ham", "spam")
    with pytest.raises(fl.FewlabelsError, match="free text"):
        fl.create_study(None, {"prediction": [f"The answer is {i % 70} now" for i in range(99)]})


@pytest.mark.parametrize(("name", "values"), [("m", [30, 20, 10]), ("votes", [3, 2, 1])])
def test_points_are_no_rank(name, values):
    options = {"group": "q", "scale": (0, 1)}
    with pytest.raises(fl.FewlabelsError, match="points or votes"):
        fl.create_study(None, {"q": [1, 1, 1], name: values}, rank=name, **options)
    study = fl.create_study(None, {"q": [1, 1, 1], "rank": values}, rank="rank", **options)
    study.add_labels(range(3), [0, 0, 1])
    assert study.estimate("mrr").value == 1
