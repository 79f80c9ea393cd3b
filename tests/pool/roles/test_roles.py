"""What the columns are taken to mean: classes, scores, and what a labeler may see."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.roles.outputs import read_outputs
from fewlabels.pool.sample import sample_pool
from fewlabels.questions.classes import Classes

P = np.linspace(0.01, 0.99, 60)
YES = (P > 0.5).astype(int)


def read(columns, **options):
    sample = sample_pool(pa.table(columns), PoolRequest(**options))
    return sample, read_outputs(sample.table.column, sample.roles.models[0], sample.label_type)


@pytest.mark.parametrize(
    ("predictions", "options", "classes", "positive"),
    [
        ("0", {}, (0, 1), 1),
        ("1.0 0.0", {}, (0, 1), 1),
        ("TRUE", {}, (False, True), 1),
        ("1 -1", {}, (-1, 1), 1),
        ("-1", {"pos_label": "1"}, (-1, 1), 1),
        ("0 1", {"pos_label": "0"}, (0, 1), 0),
        ("10 9 2", {}, (2, 9, 10), None),
        ("yes no", {}, ("no", "yes"), None),
        ("007 NA 7", {}, ("007", "7", "NA"), None),
        ("ham", {}, ("ham",), None),
        ("ham", {"pos_label": "spam"}, ("ham", "spam"), 1),
        ("HAM ham ham spam", {}, ("ham", "spam"), None),
        ("a A", {}, ("A", "a"), None),
        ("b a", {"classes": ["c", "b", "a"]}, ("c", "b", "a"), None),
        ("1 NA", {"classes": [1, "NA"]}, (1, "NA"), None),
    ],
)
def test_classes_of_a_text_file(write, predictions, options, classes, positive):
    path = write("\n".join(["prediction", *predictions.split()]))
    sample = sample_pool(path, PoolRequest(**options))
    assert (repr(sample.classes), sample.positive) == (repr(classes), positive)


def test_predictions_that_are_no_classes(write):
    with pytest.raises(FewlabelsError, match='row 4: prediction "NA" seems to stand for a missing'):
        sample_pool(write("prediction\n0\n1\nNA\n"), PoolRequest())
    with pytest.raises(FewlabelsError, match="threshold="):
        read({"prediction": P})
    with pytest.raises(FewlabelsError, match="more classes than the limit"):
        read({"prediction": np.arange(5_001)})
    assert len(read({"prediction": np.arange(5_000)})[0].classes) == 5_000
    halves, outputs = read({"prediction": pa.array([0.1, 2.0], pa.float32())})
    assert (halves.classes, outputs.prediction.tolist()) == ((0.1, 2), [0, 1])


@pytest.mark.parametrize(
    ("score", "kind", "score_class", "note"),
    [
        (P, "probability", 1, None),
        (1 - P, "probability", 0, "not for the positive class"),
        (100 * P, "probability", 1, "percentages"),
        (np.maximum(P, 1 - P), "confidence", None, None),
        (np.log(P / (1 - P)) / 2, "margin", 1, None),
        (np.abs(np.log(P / (1 - P))) / 2, "margin", None, None),
    ],
)
def test_every_kind_of_score_gives_the_same_confidence(score, kind, score_class, note):
    sample, outputs = read({"prediction": YES, "score": score})
    assert (outputs.score_kind, outputs.score_class) == (kind, score_class)
    np.testing.assert_allclose(outputs.confidence(), np.maximum(P, 1 - P))
    assert [note in text for text in sample.notes] == [True] * bool(note)
    study = fl.create_study(None, {"first": YES}, prediction="first", method="random")
    study.add_model({"prediction": YES, "score": score})
    added = study._file.settings.roles.models[1]
    assert replace(added, score="score") == sample.roles.models[0]


@pytest.mark.parametrize("threshold", [0.05, 0.3, 0.8])
def test_a_confidence_is_known_at_any_threshold(threshold):
    predicted = (threshold < P).astype(int)
    confidence = np.where(predicted, P, 1 - P)
    for score, kind in ((confidence, "confidence"), (P, "probability"), (1 - P, "probability")):
        _, outputs = read({"prediction": predicted, "score": score.round(2)})
        assert outputs.score_kind == kind
        np.testing.assert_allclose(outputs.confidence(), confidence, atol=0.006)


def test_degenerate_scores():
    assert read({"prediction": [0], "score": [0.2]})[1].confidence().tolist() == [0.8]
    assert read({"prediction": np.array(["a", "b"])[YES], "score": P})[1].score_class == 1
    _, outputs = read({"prediction": [0, 0, 1, 1], "score": [-np.inf, -3, None, np.inf]})
    np.testing.assert_equal(outputs.score, [-3, -3, np.nan, 1])
    assert np.isnan(read({"prediction": [0, 1], "score": [None, None]})[1].score).all()
    scores = np.where(np.arange(60) % 3, P, np.nan)
    sample, _ = read({"prediction": YES, "score": scores}, frame_size=50)
    assert sample.frame.d[np.isnan(scores[sample.positions])].sum() == pytest.approx(20)
    with pytest.raises(FewlabelsError, match="no probability"):
        read({"prediction": [0, 1], "score": [-2, 2]}, score_kind="probability")


def test_a_threshold_makes_the_predictions():
    score = pa.array([0.1, 0.7, 0.9], pa.float32())
    sample, _ = read({"score": score, "prediction": [1, 0, 0]}, threshold=0.7)
    assert sample.table["prediction"].to_pylist() == [0, 1, 1]
    sample, _ = read({"score": score}, threshold=0.8, classes=["bad", "ok"], pos_label="bad")
    assert sample.table["prediction"].to_pylist() == ["ok", "ok", "bad"]
    with pytest.raises(FewlabelsError, match="pos_label"):
        read({"score": score}, threshold=0.8, classes=["bad", "ok"])


def test_probabilities_by_class():
    sample, outputs = read({"prediction": ["b"], "proba_b": [1 - 1e-12], "proba_a": [1e-12]})
    assert (sample.classes, sample.roles.show) == (("a", "b"), ())
    assert outputs.proba.tolist() == [[1e-12], [1 - 1e-12]]
    grown = read_outputs(sample.table.column, sample.roles.models[0], Classes(("a", "b", "c")))
    assert grown.proba[2].tolist() == [0]
    assert read({"prediction": [1], "proba_1": [75]})[1].proba.tolist() == [[0.25], [0.75]]


def test_columns_that_are_no_probabilities():
    sample, outputs = read({"prediction": ["a", "b"], "proba_max": [0.9, 0.8]})
    assert (sample.classes, outputs.proba) == (("a", "b"), None)
    assert "add up" in read({"prediction": [1], "proba_0": [0.6], "proba_1": [0.9]})[0].notes[0]
    with pytest.raises(FewlabelsError, match='row 2: the value in "proba_1" is no probability'):
        read({"prediction": [1, 0], "proba_1": [0, -2.3]})


def test_hints():
    hints = pa.chunked_array([["Spam", None, "unsure"]])
    np.testing.assert_equal(Classes(("ham", "spam")).code_guesses(hints), [1, np.nan, np.nan])


def test_labelers_see_no_answers_outputs_or_embeddings():
    noisy = np.where(np.arange(60) % 10, YES, 1 - YES)
    columns = {"prediction": YES, "Label": ["x"] * 60, "checked": noisy, "pred_v2": YES}
    columns |= {
        "class": ["economy"] * 60,
        "flag": np.arange(60) % 2,
        "credit_score": np.arange(60) * 7 % 11,
    }
    columns |= {"vector": [[0.5, 1]] * 60} | {f"pc{i}": P for i in range(8)}
    sample, _ = read(columns)
    assert sample.roles.show == ("class", "flag", "credit_score")
    assert "Label" not in sample.table.column_names
    assert "checked (holds labels)" in sample.notes[0]
    assert '"Label" looks like the true label' in sample.notes[1]
    chosen, _ = read(columns, features=["flag"], show=["label"], keep=["class"])
    assert chosen.table.column_names == ["id", "prediction", "Label", "class", "flag"]
