"""Tasks and configs go through Label Studio's own validator, and exports through its converter."""

import importlib
import json
import os
import re

import pytest

import fewlabels as fl
from tests.exchange.sheet_tools import (
    ask_ids,
    command,
    read_rows,
    recorded,
    small_study,
    write_rows,
)
from tests.list_pools import WORDS, search_pool, span_pool, tag_pool
from tests.pools import rubric, rubric_pool

load = importlib.import_module if os.environ.get("CI") else pytest.importorskip
LabelInterface = load("label_studio_sdk.label_interface").LabelInterface
Converter = load("label_studio_sdk.converter").Converter

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
SKIP = object()
every_export = pytest.mark.parametrize("kind", ["JSON", "JSON_MIN", "CSV", "TSV"])


class Project:
    def __init__(self, study, folder, n, **options):
        self.folder = folder
        self.ids = ask_ids(study, folder / "tasks.json", n, **options)
        self.tasks = json.loads((folder / "tasks.json").read_bytes())
        self.config = (folder / "tasks.config.xml").read_text(encoding="utf-8")
        self.interface = LabelInterface(self.config)
        self.interface.validate()
        assert all(map(self.interface.validate_task, self.tasks))

    def annotation(self, number, answer):
        result = []
        if answer is not SKIP:
            is_unsure = answer == "can't tell" and '"cant_tell"' in self.config
            control = self.interface.get_control("cant_tell" if is_unsure else "label")
            value = {"choices": [answer]} if control.tag == "Choices" else {"text": [str(answer)]}
            names = {"from_name": control.name, "to_name": control.to_name[0]}
            result = [{**names, "type": control.tag.lower(), "value": value}]
            assert self.interface.validate_annotation({"result": result})
        return {
            "id": number,
            "result": result,
            "was_cancelled": answer is SKIP,
            "completed_by": {"id": number, "email": f"person{number}@example.org"},
            "created_at": f"2026-01-0{number}T00:00:00Z",
            "lead_time": 1.5,
        }

    def export(self, kind, *answers):
        """Each of `answers` lists one task's annotations. Task ids are other rows' ids."""
        tasks = [
            {
                **task,
                "id": number,
                "annotations": [self.annotation(*one) for one in enumerate(given, 1)],
            }
            for number, (task, given) in enumerate(zip(self.tasks, answers, strict=True), 1)
        ]
        return self.convert(kind, tasks)

    def convert(self, kind, tasks):
        (source := self.folder / "raw.json").write_text(json.dumps(tasks))
        converter = Converter(self.config, str(self.folder), download_resources=False)
        converter.convert(str(source), str(self.folder / kind), kind, is_dir=False)
        (result,) = (self.folder / kind).iterdir()
        return result


@every_export
def test_majorities_ties_skips_and_cant_tell(tmp_path, kind):
    study = small_study(text=['two\nlines, "quoted" é'] * 8)
    project = Project(study, tmp_path, 7)
    export = project.export(
        kind,
        ["spam"],
        ["ham", "spam", "ham"],
        ["can't tell"],
        [SKIP, "spam", SKIP],
        ["ham", "spam"],
        [SKIP],
        [],
    )
    receipt = fl.tell(study, export)
    assert recorded(study) == dict(zip(project.ids, ["spam", "ham", "?", "spam"], strict=False))
    assert "tied" in receipt.notes[0]
    assert "stays unanswered" in receipt.notes[0]
    assert study.export()["labeler"][1].as_py() == "person1@example.org, person3@example.org"
    assert fl.tell(study, export).unchanged == 4


@every_export
def test_a_regression_takes_the_median(tmp_path, kind):
    study = small_study(classes=())
    project = Project(study, tmp_path, 5)
    unsure = "can't tell"
    export = project.export(kind, [0], [-1.234], [1, 90, 2.5, unsure], [unsure], [3, unsure])
    assert "tied" in str(fl.tell(study, export))
    assert recorded(study) == dict(zip(project.ids, [0, -1.234, 2.5, "?"], strict=False))


@every_export
@pytest.mark.parametrize(
    "classes", [(0, 1), (False, True), ("$5 & up", '<b name="row">', "007", "NA", "é", "{x}")]
)
def test_awkward_classes_and_columns(tmp_path, kind, classes):
    names = ["key", "label", "annotator", "annotation_id", "row", "a b", "a.b", "猫", "犬", "$x"]
    columns = {name: ["text", None, *"abcd"] for name in names}
    study = small_study(classes=classes, **columns, size=[1.5, None] * 3, tags=[["a"]] * 6)
    project = Project(study, tmp_path, len(classes))
    offered = project.interface.get_control("label").labels
    assert offered == [*map(str, classes), "can't tell"]
    fl.tell(study, project.export(kind, *([name] for name in offered[:-1])))
    assert recorded(study) == dict(zip(project.ids, classes, strict=True))


def test_a_csv_export_that_someone_has_tidied(tmp_path):
    project = Project(study := small_study(), tmp_path, 30)
    rows = read_rows(path := project.export("CSV", *[["spam"], ["ham"]] * 15))
    kept = [rows[0].index(name) for name in ("id", "pool_id", "key", "label")]
    write_rows(path, [[row[index] for index in kept] for row in rows])
    fl.tell(study, path)
    assert recorded(study) == dict(zip(project.ids, ["spam", "ham"] * 15, strict=True))


def test_a_csv_export_with_no_number_yet(tmp_path):
    project = Project(study := small_study(classes=()), tmp_path, 1)
    fl.tell(study, project.export("CSV", ["can't tell"]))
    assert recorded(study) == {project.ids[0]: "?"}


def test_a_cancelled_annotation_is_unanswered_though_it_holds_a_choice(tmp_path):
    project = Project(study := small_study(), tmp_path, 1)
    cancelled = {**project.annotation(1, "spam"), "was_cancelled": True}
    fl.tell(study, project.convert("JSON", [{**project.tasks[0], "annotations": [cancelled]}]))
    assert recorded(study) == {}


def test_images_are_shown_and_predictions_are_never_sent_as_such(tmp_path):
    study = small_study(scan=[PNG, None], photo=["https://example.org/a.jpg"] * 2, note=["a", "b"])
    project = Project(study, tmp_path, 2)
    tags = {tag.name: tag.tag for tag in project.interface.objects}
    assert [tags[name] for name in ("scan", "photo", "note")] == ["Image", "Image", "Text"]
    assert project.tasks[project.ids.index(0)]["data"]["scan"].startswith("data:image/png;base64,")
    assert "prediction" not in json.dumps(project.tasks)
    sighted = Project(study, tmp_path, None, outstanding=True, blind=False)
    assert [list(task) for task in sighted.tasks] == [["data"]] * 2
    assert "prediction" in sighted.tasks[0]["data"]


@every_export
def test_an_export_without_our_keys_is_never_joined_on_id(tmp_path, kind):
    project = Project(study := small_study(), tmp_path, 30)
    task = {"id": 1, "data": {"id": 2}, "annotations": [project.annotation(1, "spam")]}
    with pytest.raises(fl.FewlabelsError, match="none of our keys"):
        fl.tell(study, project.convert(kind, [task]))


@every_export
def test_another_studys_export_is_refused(tmp_path, kind):
    export = Project(small_study(), tmp_path, 1).export(kind, ["spam"])
    with pytest.raises(fl.FewlabelsError, match="another study"):
        fl.tell(small_study(), export)


def test_an_export_saved_over_the_tasks_is_kept_until_told(tmp_path):
    project = Project(study := small_study(), tmp_path, 1)
    path = project.export("JSON", ["spam"]).replace(tmp_path / "tasks.json")
    with pytest.raises(fl.FewlabelsError, match="not yet told"):
        fl.ask(study, path)
    fl.tell(study, path)
    assert Project(study, tmp_path, 2).config == project.config


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"data": {"key": "x"}, "annot', "not whole JSON"),
        ("[1]", "row 1"),
        ('[{"data": {}, "annotations": [{"result": [3]}]}]', "item 1"),
        (
            '[{"data": {}, "annotations": [{"result": '
            '[{"from_name": "topic", "value": {"choices": ["ham"]}}]}]}]',
            'the answer is under "topic"',
        ),
        ('[{"answer": "spam"}]', "needs the columns"),
    ],
)
def test_a_damaged_export(tmp_path, capsys, content, cause):
    small_study(tmp_path / "a.study").close()
    (tmp_path / "export.json").write_text(content)
    assert command("tell", tmp_path / "a.study", tmp_path / "export.json") == 2
    assert cause in capsys.readouterr().err


@every_export
def test_two_choices_in_one_annotation_are_refused(tmp_path, kind):
    project = Project(study := small_study(), tmp_path, 1)
    both = project.annotation(1, "spam")
    both["result"][0]["value"]["choices"].append("ham")
    export = project.convert(kind, [{**project.tasks[0], "id": 1, "annotations": [both]}])
    with pytest.raises(fl.FewlabelsError, match="is not a class"):
        fl.tell(study, export)


@pytest.mark.parametrize(
    ("classes", "keys"),
    [((0, 1), "01c"), ((False, True), "01c"), ((-1, 1, 10), "q1wc"), (("ham", "spam"), "12c")],
)
def test_a_digits_hotkey_is_that_digit(tmp_path, classes, keys):
    project = Project(small_study(classes=classes), tmp_path, 1)
    assert "".join(re.findall('hotkey="(.)"', project.config)) == keys


def test_an_export_with_the_number_box_of_an_older_config(tmp_path):
    project = Project(study := small_study(classes=()), tmp_path, 1)
    assert "<Number" not in project.config
    annotation = project.annotation(1, 0)
    annotation["result"][0] |= {"type": "number", "value": {"number": 1.05}}
    fl.tell(study, project.convert("JSON", [{**project.tasks[0], "annotations": [annotation]}]))
    assert recorded(study) == {project.ids[0]: 1.05}


@every_export
def test_a_person_votes_once(tmp_path, kind):
    project = Project(study := small_study(), tmp_path, 1)
    given = [project.annotation(*one) for one in ((3, "ham"), (1, "spam"), (2, "spam"))]
    annotations = [one | {"completed_by": 7} for one in given]
    fl.tell(
        study, project.convert(kind, [{**project.tasks[0], "id": 1, "annotations": annotations}])
    )
    assert recorded(study) == {project.ids[0]: "ham"}


def test_ground_truth_wins_and_people_have_their_names(tmp_path):
    project = Project(study := small_study(), tmp_path, 1)
    given = [project.annotation(*one) for one in enumerate(["ham", "ham", "spam"], 1)]
    given[2] |= {"ground_truth": True, "completed_by": 7}
    drafts = [{"created_username": "Ann Lee ann@example.org, 7"}]
    task = {**project.tasks[0], "annotations": given, "drafts": drafts}
    fl.tell(study, project.convert("JSON", [task]))
    assert recorded(study) == {project.ids[0]: "spam"}
    assert study.export()["labeler"][0].as_py() == "ann@example.org"


def test_a_conversation_goes_out_whole_and_as_turns(tmp_path):
    call = {"id": "c", "function": {"name": "stock", "arguments": "{}"}}
    chat = [{"role": "user", "content": "Any bells?"}, {"role": "assistant", "tool_calls": [call]}]
    rows = [{"prediction": "ham", "chat": chat, "meta": {"n": i, f"k{i}": []}} for i in range(2)]
    (pool := tmp_path / "pool.jsonl").write_text("\n".join(map(json.dumps, rows)))
    study = fl.create_study(tmp_path / "s.study", pool, classes=["ham", "spam"])
    project = Project(study, tmp_path, 2)
    data = project.tasks[project.ids.index(0)]["data"]
    assert (data["chat"], data["meta"]) == (chat, rows[0]["meta"])
    assert [turn["author"] for turn in data["chat_turns"]] == ["user", "assistant"]
    assert "Calls stock" in data["chat_turns"][1]["text"]
    fl.ask(study, sheet := tmp_path / "b.jsonl", outstanding=True)
    assert json.loads(sheet.read_text().splitlines()[0])["chat"] == chat
    fl.ask(study, tmp_path / "b.parquet", outstanding=True)
    assert fl.tell(study, tmp_path / "b.parquet").new == 0
    assert fl.tell(study, project.export("CSV", ["ham"], ["spam"])).new == 2


@every_export
@pytest.mark.parametrize("make_pool", [tag_pool, span_pool])
def test_tags_and_spans(tmp_path, kind, make_pool):
    pool, truth = make_pool(30)
    study = fl.create_study(None, pool, method="random", rng=0)
    project = Project(study, tmp_path, 12)
    control = project.interface.get_control("label")
    names = {"from_name": "label", "to_name": control.to_name[0], "type": control.tag.lower()}

    def results(task, label):
        if control.tag == "Choices":
            return [names | {"value": {"choices": label}}] * bool(label)
        spans = [{"start": s["start"], "end": s["end"], "labels": [s["label"]]} for s in label]
        words = [task["data"]["text"][s["start"] : s["end"]] for s in label]
        assert all(word in WORDS[s["label"]] for word, s in zip(words, label, strict=True))
        return [names | {"value": s | {"text": w}} for s, w in zip(spans, words, strict=True)]

    tasks = []
    for task, id_ in zip(project.tasks[:9], project.ids, strict=False):
        annotation = project.annotation(1, SKIP) | {"was_cancelled": False}
        annotation["result"] = results(task, truth[id_])
        assert not truth[id_] or project.interface.validate_annotation(annotation)
        tasks.append(task | {"id": id_ + 1, "annotations": [annotation]})
    for task, given in zip(project.tasks[9:], (["can't tell"], [SKIP], []), strict=True):
        tasks.append(task | {"id": 99, "annotations": [project.annotation(1, x) for x in given]})
    fl.tell(study, project.convert(kind, tasks))
    expected = {id_: truth[id_] for id_ in project.ids[:9]}
    assert {0, 1, 2} <= set(map(len, expected.values()))
    assert recorded(study) == expected | {project.ids[9]: "?"}


@every_export
def test_a_group_counts_once_all_its_tasks_are_done(tmp_path, kind):
    pool, truth = search_pool(10)
    study = fl.create_study(None, pool, group="query_id", rank="rank", scale=(0, 2), rng=0)
    project = Project(study, tmp_path, 3)
    first, *between, last = project.ids
    answers = [["can't tell"], *([truth[id_], 2, truth[id_]] for id_ in between)]
    receipt = fl.tell(study, project.export(kind, *answers, [SKIP]))
    assert receipt.new == 2
    assert "Half labeled: 1 group" in str(receipt)
    assert fl.tell(study, project.export(kind, *answers, [truth[last]])).new == 1
    assert recorded(study) == {id_: truth[id_] for id_ in project.ids} | {first: "?"}


@pytest.mark.parametrize("item", [lambda c: c, lambda c: {"start": 0, "end": 1, "label": c}])
def test_the_key_of_a_tag_or_a_span_that_is_a_digit_is_that_digit(tmp_path, item):
    pool = {"text": ["a", "b"], "prediction": [[item(0)], [item(1)]]}
    fl.ask(fl.create_study(None, pool, method="random"), tmp_path / "t.json", 2)
    keys = re.findall(r'hotkey="(.)" value="(.*?)"', (tmp_path / "t.config.xml").read_text())
    assert keys == [("0", "0"), ("1", "1"), ("c", "can't tell")]


@every_export
def test_a_rubric_has_a_control_for_each_question(tmp_path, kind):
    questions = rubric() | {"très bien": fl.Question(classes=["yes", "no"])}
    pool = rubric_pool(20)[0].append_column("audio", [[b"RIFF....WAVEfmt "] * 20])
    study = fl.create_study(None, pool, questions=questions)
    ids = fl.ask(study, tmp_path / "rubric.json", 2)["id"].to_pylist()
    config = (tmp_path / "rubric.config.xml").read_text(encoding="utf-8")
    tasks, interface = json.loads((tmp_path / "rubric.json").read_bytes()), LabelInterface(config)
    interface.validate()
    keys = re.findall('hotkey="(.)"', config)
    assert len(set(keys)) == len(keys) == 8
    assert "<Audio" in config
    given = [
        {"safe": "no", "helpful": "4", "total": "1.50", "label_4": "yes", "comment": "hm"},
        {"helpful_cant_tell": "can't tell"},
    ]
    for number, (task, values) in enumerate(zip(tasks, given, strict=True), 1):
        result = []
        for name, value in values.items():
            control = interface.get_control(name)
            result.append(
                {
                    "from_name": name,
                    "to_name": control.to_name[0],
                    "type": control.tag.lower(),
                    "value": {"choices" if control.tag == "Choices" else "text": [value]},
                }
            )
        assert interface.validate_annotation({"result": result})
        task |= {
            "id": number,
            "annotations": [{"id": number, "result": result, "completed_by": 1, "lead_time": 1}],
        }
    project = Project.__new__(Project)
    project.folder, project.config = tmp_path, config
    assert fl.tell(study, project.convert(kind, tasks)).new == 5
    exports = [study.export(question=name).sort_by("position").to_pydict() for name in questions]
    assert exports[0]["id"] == ids
    assert [one["label"][0] for one in exports] == ["no", 4, "1.50", "yes"]
    assert [one["status"][1] for one in exports] == [
        "outstanding",
        "cant_tell",
        *["outstanding"] * 2,
    ]
    assert exports[0]["comment"] == ["hm", None]
