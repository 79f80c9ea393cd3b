import numpy as np
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.roles.outputs import read_outputs
from fewlabels.pool.sample import sample_pool
from fewlabels.questions.numbers import Numbers

X = np.random.default_rng(0).normal(size=(500, 2))
POOL = pa.table({"a": X[:, 0], "b": X[:, 1]})


def run(model, pool=POOL, **options):
    sample = sample_pool(pool, PoolRequest(model=model, frame_size=100, **options))
    return sample, read_outputs(sample.table.column, sample.roles.models[0], sample.label_type)


def test_a_classifier_gives_predictions_and_probabilities():
    model = LogisticRegression().fit(X, np.array(["x", "y", "z"])[np.digitize(X[:, 0], [0, 2])])
    sample, outputs = run(model)
    assert sample.table["prediction"].to_pylist() == model.predict(X[sample.positions]).tolist()
    np.testing.assert_allclose(outputs.proba.T, model.predict_proba(X[sample.positions]))


def test_an_estimator_gets_its_columns_by_name():
    model = RidgeClassifier().fit(POOL.to_pandas()[["b", "a"]], X[:, 0] > 0)
    sample, outputs = run(model, POOL.append_column("text", [["t"] * 500]))
    assert (outputs.score_kind, outputs.score_class) == ("margin", 1)
    assert (outputs.prediction == (X[sample.positions, 0] > 0)).mean() > 0.9


def test_a_regressor_and_a_text_pipeline():
    sample, outputs = run(LinearRegression().fit(X, 3 * X[:, 1]), label_type=Numbers())
    np.testing.assert_allclose(outputs.prediction, 3 * X[sample.positions, 1])
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(["bad", "good"], [0, 1])
    assert run(model, pa.table({"text": ["so good", "bad"]}))[1].prediction.tolist() == [1, 0]


def test_a_function_sees_only_the_frames_rows():
    seen = []

    def model(rows):
        seen.append(rows.num_rows)
        return {"prediction": rows["a"].to_numpy() > 0, "score": rows["a"].to_numpy()}

    sample, outputs = run(model)
    assert (seen, sample.classes, outputs.score_kind) == ([100], (False, True), "margin")
    assert sample.frame.d.sum() == 500


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda rows: [1], "given 100 rows and returned 1"),
        (lambda rows: [None] * 100, r"row \d+: the prediction"),
        (LinearRegression().fit(X[:, :1], X[:, 0]), "features="),
        ("model.pkl", "Give a function"),
    ],
)
def test_a_model_that_does_not_fit(model, message):
    with pytest.raises(FewlabelsError, match=message):
        run(model)
