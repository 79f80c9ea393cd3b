import jiwer
import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from tests.pools import answer, transcript_pool, truth_table

MODELS = ["prediction", "better"]


@pytest.mark.parametrize("model", MODELS)
def test_a_census_matches_jiwer(model):
    pool, truth = transcript_pool(120)
    study = fl.create_study(None, pool, label_type="text", prediction=MODELS, rng=0)
    answer(study, truth, 120)
    said, heard = list(truth), pool[model].to_pylist()
    assert "" in said
    assert study.estimate(model=model).value == pytest.approx(jiwer.wer(said, heard))
    assert study.estimate("cer", model=model).value == pytest.approx(jiwer.cer(said, heard))
    assert study.estimate("accuracy", model=model).value == pytest.approx(np.mean(truth == heard))


@pytest.mark.parametrize(
    ("ignore", "expected"),
    [(None, 2 / 3), ("case", 1 / 3), ("punctuation", 1 / 3), (["punctuation", "case"], 0)],
)
def test_case_and_punctuation_count_unless_ignored(ignore, expected):
    for when_made in (True, False):
        options = {"ignore": ignore}
        pool = {"prediction": ["hello big world"]}
        study = fl.create_study(None, pool, metric="wer", **(options if when_made else {}))
        study.tell(study.ask(1)["id"], ["Hello  big world\uff01"])
        result = study.estimate(**({} if when_made else options))
        assert result.value == pytest.approx(expected)
        assert ("are ignored" in str(result)) == bool(ignore)
    with pytest.raises(fl.FewlabelsError, match='"case", "punctuation" or both'):
        study.estimate(ignore="accents")


def test_an_empty_text_is_an_answer_and_the_rate_may_pass_one(tmp_path):
    pool = {"prediction": ["a b c", None, "12.50", "can't tell", "x"]}
    with fl.create_study(tmp_path / "s", pool, label_type="text") as study:
        study.ask(5)
        study.tell(range(5), ["", "(Empty)", "12.5", "can't tell", "?"])
        with pytest.raises(fl.FewlabelsError, match="missing"):
            study.tell([0], [None])
    study = fl.load_study(tmp_path / "s")
    assert study.estimate().value == pytest.approx(4 / 3)
    labels = study.labels().sort_by("id")["label"].to_pylist()
    assert labels == ["", "", "12.5", "can't tell"]


def test_intervals_cover_and_another_model_narrows_them():
    pool, truth = transcript_pool(1000)
    wanted, widths = jiwer.wer(list(truth), pool["prediction"].to_pylist()), []
    for models in (MODELS, MODELS[:1]):
        results = []
        for rng in range(12):
            study = fl.create_study(
                None, pool, metric="wer", prediction=models, features=[], rng=rng
            )
            answer(study, truth, 120, 60)
            results.append(study.estimate())
        assert sum(one.low <= wanted <= one.high for one in results) >= 10
        widths.append(np.mean([one.high - one.low for one in results]))
    assert widths[0] < 0.9 * widths[1] < 0.11


def test_slices_differences_gates_and_seeds():
    pool, truth = transcript_pool(600)
    seeds = truth_table(truth).slice(0, 30)
    study = fl.create_study(None, pool, metric="wer", prediction=MODELS, labels=seeds, rng=0)
    assert study.status().n_seed_labels == 30  # the empty texts too
    answer(study, truth, 200, 100)
    assert [one.slice for one in study.estimate_by("speaker")] == ["ann", "bo"]
    assert -0.25 < study.compare().low < study.compare().high < 0
    assert [study.check(at_most=x, ceiling=11).verdict for x in (0.1, 0.4)] == ["fail", "pass"]


def test_a_gate_allows_for_long_recordings_that_were_cut_short():
    pool = pa.table({"id": range(1000), "prediction": ["one two three four five"] * 1000})
    truth = pool["prediction"].to_numpy().copy()
    study = fl.create_study(None, pool, metric="wer", features=[], rng=0)
    missed = np.setdiff1d(range(1000), answer(study, truth, 100))[:15]
    truth[missed] += " more" * 35
    wanted = jiwer.wer(list(truth), pool["prediction"].to_pylist())
    with pytest.raises(fl.FewlabelsError, match=r"most words .* that a true text can have"):
        study.check(at_most=wanted)
    with pytest.raises(fl.FewlabelsError, match="a label has 23"):
        study.check("cer", at_most=wanted, ceiling=22)
    assert wanted < study.check(at_most=wanted, ceiling=40).high < 0.4
    plain, capped = study.estimate(), study.estimate(ceiling=40)
    assert plain.high < wanted < capped.high < 0.25
    assert plain.assumes
    assert not capped.assumes


def test_labelers_see_no_other_transcript_but_a_source_text_is_asked_about():
    pool, truth = transcript_pool(100)
    sounds = pool.append_column("audio", pa.array([f"{i}.wav" for i in range(100)]))
    assert fl.create_study(None, sounds, metric="wer").show().column_names == [
        "id",
        "speaker",
        "audio",
    ]
    with pytest.raises(fl.FewlabelsError, match=r"--show .*source|source:"):
        fl.create_study(None, pool.append_column("source", pa.array(truth)), metric="wer")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"judge": "better"}, "takes no judge"),
        ({"classes": ["a"]}, "no classes"),
        ({"metric": "f1"}, "does not apply"),
    ],
)
def test_what_has_no_meaning_for_texts_is_refused(options, message):
    with pytest.raises(fl.FewlabelsError, match=message):
        fl.create_study(None, transcript_pool(20)[0], label_type="text", **options)


def test_draws_look_at_short_predictions_which_may_have_been_cut():
    said = np.array(["word " * 20, "word"], object)[1 * (np.arange(1000) < 200)]
    study = fl.create_study(None, {"prediction": said}, metric="wer", features=[], rng=0)
    assert 12 <= sum(id_ < 200 for id_ in study.ask(200)["id"].to_pylist()) <= 45
