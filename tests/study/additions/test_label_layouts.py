"""Labels as Prodigy and Hugging Face write them."""

import json

import pytest

import fewlabels as fl
from tests.exchange.sheet_tools import recorded
from tests.pool.sources.test_streams import save_dataset


@pytest.fixture(params=["add_labels", "tell", "create_study"])
def record(request, tmp_path):
    def record(rows, classes=("ham", "spam")):
        (path := tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, rows)))
        pool = {"id": range(4), "prediction": ["spam"] * 4}
        seeds = path if request.param == "create_study" else None
        study = fl.create_study(None, pool, classes=classes, labels=seeds)
        if request.param == "tell":
            study.ask(4)
            fl.tell(study, path)
        elif request.param == "add_labels":
            study.add_labels(path)
        return recorded(study)

    return record


def test_a_rejected_suggestion_is_the_other_class(record):
    answers = enumerate(["accept", "reject", "ignore"])
    rows = [{"meta": {"id": i}, "label": "spam", "answer": answer} for i, answer in answers]
    assert record(rows) == {0: "spam", 1: "ham", 2: "?"}


def test_among_more_classes_a_rejection_alone_is_no_label(record):
    classes, no = ("ham", "spam", "eggs"), {"id": 0, "label": "spam", "answer": "reject"}
    assert record([no, no | {"label": "eggs", "answer": "accept"}], classes) == {0: "eggs"}
    with pytest.raises(fl.FewlabelsError, match=r'row 1: "spam" was rejected'):
        record([no], classes)


def test_choices(record):
    chosen = [(["ham"], "accept"), (["ham"], "reject"), (["spam"], "ignore"), ([], "accept")]
    rows = [{"id": i, "accept": some, "answer": answer} for i, (some, answer) in enumerate(chosen)]
    assert record(rows) == {0: "ham", 1: "?", 2: "?"}


def test_a_column_that_only_looks_like_prodigys(record):
    rows = [{"id": 0, "label": "reject", "answer": "reject"}]
    assert record(rows, ("spam", "reject")) == {0: "reject"}


@pytest.mark.parametrize("predictions", [[0, 1], ["ham", "spam"]])
def test_a_datasets_labels_fit_classes_that_are_names_or_numbers(tmp_path, predictions):
    labels = save_dataset(tmp_path / "d", {"id": [0, 1], "label": [0, 1]}, "label")
    study = fl.create_study(None, {"prediction": predictions}, labels=labels)
    assert study.estimate().value == 1


def test_predictions_and_labels_may_both_be_called_label():
    study = fl.create_study(None, {"label": ["a", "b"]}, prediction="label")
    study.add_labels({"id": [0, 1], "label": ["a", "a"]})
    assert study.estimate().value == 0.5
