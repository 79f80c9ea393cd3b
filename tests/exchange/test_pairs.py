"""A pair goes out in each row's own order, and its label comes back in the pool's."""

import json
from xml.etree import ElementTree

import pytest

import fewlabels as fl
from fewlabels.exchange.sheets import write_table
from tests.exchange.sheet_tools import fill, read_rows, recorded, write_rows
from tests.pools import paired_pool


@pytest.fixture
def study():
    options = {"judge": "winner", "pair": ("left", "right"), "method": "random", "rng": 0}
    return fl.create_study(None, paired_pool(60)[0], features=[], **options)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_a_sheet(study, tmp_path, suffix):
    sheet = tmp_path / f"sheet{suffix}"
    fl.ask(study, sheet, 30)
    header, *rows = read_rows(sheet)
    assert header[-2:] == ["answer_a", "answer_b"]
    labels = ["a" if row[-2].startswith("left") else "b" for row in rows]
    assert 8 < labels.count("a") < 22
    assert all(row[-2].split()[1] == row[-1].split()[1] == str(row[2]) for row in rows)
    filled = fill(sheet, [*labels[:28], "tie", "?"])
    write_rows(keyless := sheet.with_stem("keyless"), [row[1:] for row in filled])
    with pytest.raises(fl.FewlabelsError, match="restore its key column"):
        fl.tell(study, keyless)
    with pytest.raises(fl.FewlabelsError, match="sheet of pairs"):
        study.add_labels(sheet)
    fl.tell(study, sheet)
    assert list(recorded(study).values()) == ["a"] * 28 + ["tie", "?"]


def test_a_judges_verdict_turns_with_the_pair(study, tmp_path):
    winners = paired_pool(60)[0]["winner"].to_pylist()
    for row in fl.ask(study, tmp_path / "sheet.csv", 30, blind=False).to_pylist():
        if (winner := winners[row["id"]]) != "tie":
            assert row[f"answer_{row['winner']}"].startswith("left") == (winner == "a")


def test_label_studio(study, tmp_path):
    path = tmp_path / "tasks.json"
    fl.ask(study, path, 20)
    panes = ElementTree.parse(path.with_suffix(".config.xml")).findall("View/View/Text")
    assert [pane.get("value") for pane in panes] == ["$answer_a", "$answer_b"]
    tasks = json.loads(path.read_text())
    for task in tasks:
        choice = "a" if task["data"]["answer_a"].startswith("right") else "b"
        result = {"from_name": "label", "type": "choices", "value": {"choices": [choice]}}
        task["annotations"] = [{"id": 1, "completed_by": 1, "result": [result]}]
    path.write_text(json.dumps(tasks))
    fl.tell(study, path)
    assert list(recorded(study).values()) == ["b"] * 20


@pytest.mark.parametrize("options", [{"pair": ("left", "right")}, {"overlap": 1}, {}])
def test_an_export_is_not_taken_for_a_sheet(options, tmp_path):
    pool = paired_pool(60)[0]
    study = fl.create_study(None, pool, judge="winner", method="random", show="left", **options)
    study.tell(study.ask(20, labeler="ann")["id"], ["a"] * 20, labeler=None if options else "bob")
    write_table(study.export(), tmp_path / "export.csv", is_export=True)
    with pytest.raises(fl.FewlabelsError, match="is a study's export"):
        fl.tell(study, tmp_path / "export.csv")
    assert set(recorded(study).values()) == {"a"}
