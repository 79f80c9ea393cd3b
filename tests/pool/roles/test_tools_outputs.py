"""Predictions and probabilities in the layouts of real tools are read as plain ones are."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import accuracy_score, log_loss

import fewlabels as fl
from fewlabels.study.study import file_of

N = 120
RNG = np.random.default_rng(0)
P = RNG.dirichlet([1, 1, 1], N)
NAMES = np.array(["cat", "cow", "dog"])
TRUTH = RNG.integers(3, size=N)


def ranked(p):
    return [(str(NAMES[i]), p[i]) for i in np.argsort(-np.array(p))]


def top(p):
    return ranked(p)[0][0]


# Each layout's row, its prediction column, and whether its classes are numbered.
LAYOUTS = {
    "h2o": (lambda p: {"predict": top(p), **dict(zip(NAMES, p, strict=True))}, "predict", False),
    "nameless columns": (
        lambda p: {"prediction": top(p), "a": p[2], "b": p[0], "c": p[1]},
        None,
        False,
    ),
    "apart": (
        lambda p: {
            "p(0)": p[0],
            "x": 0.5,
            "p(1)": p[1],
            "p(2)": p[2],
            "prediction": int(np.argmax(p)),
        },
        None,
        True,
    ),
    "list": (lambda p: {"prediction": top(p), "z": p}, None, False),
    "only a list": (lambda p: {"prediction": p}, None, True),
    "spark": (
        lambda p: {
            "probability": {"type": 1, "size": None, "indices": None, "values": p},
            "prediction": float(np.argmax(p)),
        },
        None,
        True,
    ),
    "vertex": (
        lambda p: {
            "prediction": {
                "ids": ["1", "2", "3"],
                "displayNames": [name for name, _ in ranked(p)],
                "confidences": [chance for _, chance in ranked(p)],
            }
        },
        None,
        False,
    ),
    "comprehend": (
        lambda p: {"Classes": [{"Name": name, "Score": chance} for name, chance in ranked(p)]},
        "Classes",
        False,
    ),
    "bigquery": (
        lambda p: {"predicted": top(p), "z": [{"label": n, "prob": c} for n, c in ranked(p)]},
        "predicted",
        False,
    ),
    "spacy": (lambda p: {"cats": dict(zip(NAMES.tolist(), p, strict=True))}, "cats", False),
    "sagemaker": (
        lambda p: {
            "out": {"predicted_label": top(p), "labels": NAMES.tolist(), "probabilities": p}
        },
        "out",
        False,
    ),
}


def save(rows, path):
    if path.suffix == ".jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    elif path.suffix == ".csv":
        pd.DataFrame(rows).to_csv(path, index=False)
    else:
        pq.write_table(pa.Table.from_pylist(rows), path)
    return path


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_predictions_and_probabilities(tmp_path, layout, suffix):
    row, prediction, is_numbered = LAYOUTS[layout]
    rows = [{"instance": {"key": f"r{i}"}, **row(p)} for i, p in enumerate(P.tolist())]
    pool = save(rows, tmp_path / f"pool{suffix}")
    options = {"id": "instance.key", "prediction": prediction, "method": "random", "rng": 0}
    study = fl.create_study(None, pool, frame_size=N // 2, **options)
    assert set(study.ask(1).column_names) <= {"instance.key", "instance", "x"}
    # The rows that the frame lacks are read when their labels come.
    study.add_labels([f"r{i}" for i in range(N)], TRUTH if is_numbered else NAMES[TRUTH])
    file = file_of(study)
    order = [int(key[1:]) for key in file.column("instance.key").to_pylist()]
    assert len(order) == N
    np.testing.assert_allclose(file.outputs().proba.T, P[order], atol=1e-9)
    assert file.outputs().prediction.tolist() == P[order].argmax(axis=1).tolist()


def test_two_classes_at_another_threshold_and_a_class_that_is_never_predicted():
    p = P[:, 0]
    predicted, truth = np.where(p > 0.2, "yes", "no"), np.where(TRUTH, "no", "yes")
    study = fl.create_study(None, {"prediction": predicted, "u": p, "v": 1 - p})
    study.add_labels(range(N), truth)
    assert study.estimate("log_loss").value == pytest.approx(log_loss(truth, p))
    assert study.estimate().value == pytest.approx(accuracy_score(truth, predicted))

    chances = P * [0.9, 0.9, 0] + P[:, 2:] * [0.45, 0.45, 0] + [0, 0, 0.1]
    columns = {f"prob_{name}": chances[:, i] for i, name in enumerate(NAMES)}
    study = fl.create_study(None, {"prediction": NAMES[chances.argmax(axis=1)], **columns})
    assert study.status().classes == tuple(NAMES)


@pytest.mark.parametrize("layout", ["h2o", "spark", "vertex"])
def test_probabilities_are_found_though_features_and_show_are_given(tmp_path, layout):
    row, prediction, is_numbered = LAYOUTS[layout]
    pool = save([row(p) for p in P.tolist()], tmp_path / "pool.jsonl")
    study = fl.create_study(None, pool, prediction=prediction, features=[], show=[])
    study.add_labels(range(N), TRUTH if is_numbered else NAMES[TRUTH])
    assert study.estimate("log_loss").value == pytest.approx(log_loss(TRUTH, P))


def test_shares_that_are_not_the_models_are_features():
    shares = {f"share_{name}": P[:, i] for i, name in enumerate(NAMES)}
    study = fl.create_study(None, {"prediction": NAMES[TRUTH], **shares})
    assert "probabilities" not in str(study.status())
    assert study.ask(1).column_names == ["id", *shares]


def test_a_threshold_on_a_list_of_two_scores():
    scores = np.c_[1 - P[:, 0], P[:, 0]]
    study = fl.create_study(None, {"p": list(scores)}, score="p", threshold=0.3)
    study.add_labels(range(N), (P[:, 0] >= 0.3).astype(int))
    assert study.estimate().value == 1


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([{"a": "x", "b": "y"}], r"prediction\.a, prediction\.b"),
        ([{"cat": 0.9, "dog": 0.8}], r"prediction\.top_class"),
        (["cat", {"label": "dog"}], "row 2: .* a list or a record"),
    ],
)
def test_a_record_is_never_a_class(tmp_path, cells, message):
    with pytest.raises(fl.FewlabelsError, match=message):
        fl.create_study(None, save([{"prediction": cell} for cell in cells], tmp_path / "p.jsonl"))


def test_paths_name_slices_weights_models_and_an_indexs_columns(tmp_path):
    rows = [
        {"log": {"n": i, "w": 1 + i % 2, "shop": "ab"[i % 2]}, "out": [{"y": 1}, {"y": i % 2}]}
        for i in range(N)
    ]
    pool = save(rows, tmp_path / "p.jsonl")
    fl.index(pool, tmp_path / "index", id="log.n", by="log.shop")
    options = {"id": "log.n", "prediction": "out[0].y", "weight": "log.w", "features": []}
    for source in (pool, tmp_path / "index"):
        study = fl.create_study(None, source, **options)
        study.add_labels({"log": [{"n": i} for i in range(N)], "label": [i % 2 for i in range(N)]})
        assert study.estimate().value == pytest.approx(2 / 3)
        assert [one.value for one in study.estimate_by("log.shop")] == [0, 1]
        name = study.add_model(pool, prediction="out.-1.y")
        assert study.estimate(model=name).value == 1


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (lambda p: f"[{1 - p:.2f} {p:.2f}]", "printed arrays"),
        (lambda p: str(("spam", p)), "printed arrays"),
        (lambda p: ["spam", "ham"] if p > 0.5 else ["ham", "spam"], '"prediction.0"'),
    ],
)
def test_a_list_of_scores_or_of_ranked_classes_is_no_class(cell, message):
    with pytest.raises(fl.FewlabelsError, match=message):
        fl.create_study(None, {"prediction": [cell(n % 7 / 7 + n / 999) for n in range(100)]})


def test_bins_in_brackets_are_classes():
    study = fl.create_study(None, {"prediction": ["(0, 10)", "(10, 20)"] * 50})
    assert study.status().classes == ("(0, 10)", "(10, 20)")
