"""Files of other tools. Inspect 0.3.299, with its mock model, and datasets 5.2.0 wrote those in
fixtures/tools.
"""

import json
from pathlib import Path

import pyarrow as pa
import pytest

import fewlabels as fl
from tests.exchange.sheet_tools import command

WRITTEN = Path(__file__).parents[2] / "fixtures" / "tools"
POOL, LABELS = WRITTEN / "datasets-pool.parquet", WRITTEN / "datasets-labels.parquet"


def column(study, name):
    rows = study.ask(99, blind=False)
    return rows.sort_by(rows.column_names[0])[name].to_pylist()


@pytest.mark.parametrize("rows", [None, "samples"])
@pytest.mark.parametrize("name", ["inspect.eval", "inspect.json.gz"])
def test_inspects_logs(name, rows):
    judge = "scores.includes.value"
    study = fl.create_study(None, WRITTEN / name, judge=judge, pos_label="C", rows=rows)
    assert column(study, judge) == ["C", "C", "I", "C"]


def test_class_labels_go_by_name_wherever_they_are():
    assert fl.create_study(None, POOL, labels=LABELS).estimate().value == 1
    assert column(fl.create_study(None, POOL, prediction="tags"), "tags")[1] == ["bill", "bug"]
    study = fl.create_study(None, POOL, judge="judge.verdict", show="text")
    assert column(study, "judge.verdict") == ["neg", "pos", None, "pos"]


@pytest.mark.parametrize("classes", [None, [0, 1]])
def test_class_labels_may_go_by_number_too(classes):
    study = fl.create_study(None, POOL, classes=classes, pos_label=1, frame_size=3)
    study.add_labels(range(4), [0, 1, 0, 1])
    assert study.estimate("f1", model=study.add_model(POOL, name="again")).value == 1


def numbered(column, order, first=0):
    """Rows that are neg and pos in turn, as `datasets` stores them."""
    features = {column: {"_type": "ClassLabel", "names": order}}
    columns = {"id": range(first, first + 6), column: list(map(order.index, ["neg", "pos"] * 3))}
    return pa.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


@pytest.mark.parametrize("classes", [None, [0, 1]])
def test_later_files_may_number_the_classes_otherwise(classes):
    study = fl.create_study(None, numbered("prediction", ["neg", "pos"]), classes=classes)
    later = fl.create_study(None, numbered("prediction", ["pos", "neg"]), like=study)
    later.add_labels(range(6), [0, 1] * 3 if classes else [1, 0] * 3)
    assert later.estimate().value == 1
    study.add_rows(numbered("prediction", ["pos", "neg"], 6))
    study.add_model(
        pa.concat_tables(numbered("new", ["pos", "neg"], n) for n in (0, 6)), prediction="new"
    )
    study.add_labels(pa.concat_tables(numbered("label", ["pos", "neg"], n) for n in (0, 6)))
    assert study.estimate().value == study.estimate(model="new").value == 1


def test_a_named_class_that_is_never_predicted_does_not_stop_the_next_study():
    pool = numbered("prediction", ["neg", "pos", "rare"])
    assert fl.create_study(None, pool, like=fl.create_study(None, pool)).status().n_pool_rows == 6


def test_rows_within_a_nested_file(write, tmp_path):
    results = [{"success": i % 2 == 0} for i in range(9)]
    path = write(json.dumps({"results": {"prompts": [{"raw": "p"}], "results": results}}), "p.json")
    with pytest.raises(fl.FewlabelsError, match=r"--rows results\.results\)"):
        fl.create_study(None, path, judge="success")
    with pytest.raises(fl.FewlabelsError, match=r"one of: results\.prompts, results\.results"):
        fl.create_study(None, path, judge="success", rows="results")
    options = ("--judge", "success", "--rows", "results.results", "--frame-size", 4)
    assert command("init", tmp_path / "s", path, *options) == 0
    study = fl.load_study(tmp_path / "s")
    labels = {"done": {"items": [{"id": i, "label": i < 3} for i in range(9)]}}
    study.add_labels(write(json.dumps(labels), "labels.json"), rows="done.items")
    assert study.estimate().value == pytest.approx(1 / 3)


def test_a_trec_run(write):
    path = write("1 Q0  d7 1 8.5 mine\n1\tQ0 d3 2 7.5 mine \n", "run.txt")
    names = ["qid", "q0", "doc", "rank", "score", "run"]
    study = fl.create_study(None, path, columns=names, group="qid", rank="rank", scale=(0, 1))
    assert column(study, "doc") == ["d7", "d3"]


def test_mechanical_turk_leaves_its_last_two_columns_out(write):
    path = write("Input.prediction,Answer.label,Approve,Reject\na,a\nb,a\n")
    study = fl.create_study(None, path, prediction="Input.prediction")
    assert column(study, "Input.prediction") == ["a", "b"]
