"""The manual's examples run, and its references and links are current."""

import csv
import io
import json
import re
import shlex
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import fewlabels as fl
from docs.reference import PAGES
from fewlabels.cli.app import main
from fewlabels.simulation.chats import chat_logs
from tests.contests import labeler, models
from tests.list_pools import search_pool, span_pool, tag_pool
from tests.pools import binary_pool, rubric_pool, transcript_pool, truth_table

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# What the tests add to a page's commands, to be repeatable and quick.
ADDED = {"init": "--rng 0", "simulate": "--repeats 2 --n-jobs 1 --batch-size 50"}


def section(place):
    """`place` is a page's name, and perhaps "#" and one of its second-level headings."""
    page, _, heading = place.partition("#")
    text = (ROOT / "docs" / page).read_text()
    return text.split(f"\n## {heading}\n")[1].split("\n## ")[0] if heading else text


def blocks(place, language):
    return re.findall(rf"```{language}\n(.*?)```", section(place), re.DOTALL)


def fill_in(sheet, labels):
    asked = sheet.rename("asked.csv").read_text("utf-8-sig")
    rows = [(row["key"], labels[int(row["id"])]) for row in csv.DictReader(io.StringIO(asked))]
    answers = [{"key": key} | (x if isinstance(x, dict) else {"label": x}) for key, x in rows]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, answers[0])
        writer.writeheader()
        writer.writerows(answers)


def run_commands(page, labels):
    """`labels` has each id's label, or is a dict of such lists by the name of the sheet."""
    for line in filter(None, "".join(blocks(page, "sh")).splitlines()):
        _, command, *arguments = shlex.split(line.replace(" --repeats 10", ""), comments=True)
        if command == "tell":
            sheet = arguments[1]
            fill_in(Path(sheet), labels[sheet] if isinstance(labels, dict) else labels)
        with pytest.raises(SystemExit, match=r"^0$"):
            main([command, *arguments, *ADDED.get(command, "").split()])


def without_figures(text):
    return " ".join(re.sub(r"[-+]?\d[\d.,]*", "0", text).split())


def write_json_lines(name, rows):
    Path(name).write_text("\n".join(map(json.dumps, rows)))


def spam():
    pool, truth = binary_pool(600)
    names = np.array(["ham", "spam"])
    pool = pool.set_column(1, "prediction", pa.array(names[pool["prediction"]]))
    pyarrow.csv.write_csv(pool.rename_columns({"group": "sender"}), "pool.csv")
    pyarrow.csv.write_csv(truth_table(names[truth]), "truth.csv")
    pyarrow.csv.write_csv(truth_table(names[truth[:20]]), "old-labels.csv")
    return names[truth]


def chats():
    logs, truth = chat_logs()
    write_json_lines("logs.jsonl", logs[:600].to_pylist())
    return truth["label"].to_pylist()


def pairs():
    pool, truth = binary_pool(20_000, offset=-7)
    pyarrow.csv.write_csv(pool.select(["id", "prediction", "score"]), "pairs.csv")
    return truth


def tags_and_spans():
    (tickets, tags), (requests, spans) = tag_pool(), span_pool()
    write_json_lines("tickets.jsonl", tickets.to_pylist())
    write_json_lines("requests.jsonl", requests.to_pylist())
    marked = [
        [f"{span['label']}: {text[span['start'] : span['end']]}" for span in label]
        for text, label in zip(requests["text"].to_pylist(), spans, strict=True)
    ]
    sheets = {"tags.csv": tags, "spans.csv": marked}
    return {name: ["; ".join(one) or "none" for one in labels] for name, labels in sheets.items()}


def search_results():
    results, grades = search_pool(200)
    pyarrow.csv.write_csv(results, "results.csv")
    return grades


def team():
    truth = spam()
    other = np.where(truth == "spam", "ham", "spam")
    ada, bo = np.where(np.random.default_rng(0).random((2, len(truth))) < 0.08, other, truth)
    return {"ada.csv": ada, "bo.csv": bo, "expert.csv": truth}


def weeks():
    pool, truth = binary_pool(1500)
    for week in range(3):
        pyarrow.csv.write_csv(
            pool.rename_columns({"group": "region"}).slice(500 * week, 500), f"week{week + 1}.csv"
        )
    pyarrow.csv.write_csv(truth_table(truth[:60]), "sample.csv")
    return truth


def days():
    pool, truth = binary_pool(1000)
    pool = pool.rename_columns({"group": "region"})
    for number, day in enumerate(["monday", "tuesday"]):
        rows = pool.slice(500 * number, 500).append_column("day", [[day] * 500])
        pyarrow.csv.write_csv(rows, f"{day}.csv")
    return truth


def rubric():
    pool, truth = rubric_pool()
    write_json_lines("logs.jsonl", pool.to_pylist())
    Path("rubric.toml").write_text(*blocks("recipes.md#Rubrics", "toml"))
    return truth


def transcripts():
    pool, truth = transcript_pool()
    write_json_lines("calls.jsonl", [row | {"audio": "a.wav"} for row in pool.to_pylist()])
    return [text or "(empty)" for text in truth]


def checkpoints():
    pool, truth = models([0.6, 0.7, 0.95], n_rows=600)
    named = {name.replace("m", "ckpt_"): said for name, said in pool.items()}
    pyarrow.csv.write_csv(pa.table({"id": range(600), **named}), "pool.csv")
    return truth


GUIDES = {
    "recipes.md#Which is best": checkpoints,
    "recipes.md#Rubrics": rubric,
    "recipes.md#Transcripts": transcripts,
    "tutorial.md": spam,
    "recipes.md#LLM judges": chats,
    "recipes.md#Rare positives": pairs,
    "recipes.md#Tags and spans": tags_and_spans,
    "recipes.md#Search": search_results,
    "labeling.md#Several labelers": team,
    "recipes.md#A study for each week": weeks,
    "recipes.md#A pool that grows": days,
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def follow(capsys):
    """Runs a guide's commands, and checks that they print what it shows, but for the figures."""

    def follow(page):
        labels = GUIDES[page]()
        run_commands(page, labels)
        said, shown = capsys.readouterr().out, "".join(blocks(page, "text"))
        assert shown
        for line in shown.splitlines():
            headline = line.partition("; random sampling")[0]  # a small saving comes and goes
            assert without_figures(headline) in without_figures(said)
        return labels, said

    return follow


def test_the_readme_example_runs(capsys):
    [example] = blocks("../README.md", "python")
    exec(example, {})
    assert "95% interval" in capsys.readouterr().out


def test_the_tutorial(follow, capsys):
    truth, said = follow("tutorial.md")
    assert "from 70 labels" in said

    [example] = blocks("tutorial.md", "python")
    exec(example, {"label_rows": lambda rows: truth[rows["id"].to_pylist()]})
    assert capsys.readouterr().out.count("from 75 labels") == 3


def test_the_guide_to_judges(follow):
    _, said = follow("recipes.md#LLM judges")
    assert "terse minus chatty" in said
    assert 'Judge "judge.verdict" alone says 0.8' in said
    assert "judge" not in Path("asked.csv").read_text("utf-8-sig")


def test_the_guide_to_running_a_judge(capsys):
    truth = spam()
    guide = "recipes.md#Running a judge"
    [example], [shown] = blocks(guide, "python"), blocks(guide, "text")
    verdicts = np.where(np.arange(len(truth)) % 20, truth, "ham")
    functions = {"larger_model": verdicts, "label_rows": truth}
    exec(
        example,
        {name: lambda rows, x=x: x[rows["id"].to_pylist()] for name, x in functions.items()},
    )
    said = without_figures(capsys.readouterr().out)
    for line in shown.splitlines():
        assert without_figures(line.partition("; random sampling")[0]) in said
    for line in "".join(blocks(guide, "console")).replace("\\\n", "").splitlines():
        if "tell-judge" in line:
            header, *rows = Path("crowd.csv").read_text().splitlines()
            Path("crowd.csv").write_text(
                "\n".join([header, *(r.replace(",", ",ham", 1) for r in rows)])
            )
        with pytest.raises(SystemExit, match=r"^0$"):
            main(shlex.split(line)[1:])


def test_the_guide_to_the_best(follow):
    truth, said = follow("recipes.md#Which is best")
    assert "ckpt_0" in said
    study = fl.load_study("pick.study")
    exec(*blocks("recipes.md#Which is best", "python"), {"study": study, "labeler": labeler(truth)})
    assert study.best().n_labels == 100


def test_the_guide_to_rare_positives(follow):
    _, said = follow("recipes.md#Rare positives")
    assert "misses thin out" in said


@pytest.mark.parametrize(
    ("page", "n_sheets"),
    [("recipes.md#Tags and spans", 2), ("recipes.md#Transcripts", 1), ("recipes.md#Search", 1)],
)
def test_the_guides_to_lists(follow, page, n_sheets):
    _, said = follow(page)
    assert said.count("Answers: 50 new") == n_sheets


def test_the_guide_to_rubrics(follow, capsys):
    follow("recipes.md#Rubrics")
    exec(*blocks("recipes.md#Rubrics", "python"), {"fl": fl})
    assert "helpful: mean" in capsys.readouterr().out


def test_the_guide_to_teams(follow):
    follow("labeling.md#Several labelers")
    answers = fl.load_study("spam.study").export()["answers"].to_pylist()
    assert {answer["purpose"] for row in answers for answer in row} == {"vote", "review"}
    assert any({"Ada", "Bo"} <= {answer["labeler"] for answer in row} for row in answers)


def test_the_guide_to_a_pool_that_grows(follow):
    _, said = follow("recipes.md#A pool that grows")
    assert "from 200 labels" in said
    assert re.search(r"\nmonday .*\ntuesday ", said)


def test_the_weekly_guide(follow):
    truth, said = follow("recipes.md#A study for each week")
    assert "passes on 100 labels" in said

    [example] = blocks("recipes.md#A study for each week", "python")
    exec(example, names := {"label_rows": lambda rows: truth[rows["id"]]})
    assert names["table"]["n_labels"].to_pylist() == [100, 100, 100]


def test_the_example_of_a_sample_drawn_elsewhere(capsys):
    pool, truth = binary_pool(500)
    pyarrow.csv.write_csv(pool.rename_columns({"group": "region"}), "pool.csv")
    pyarrow.csv.write_csv(truth_table(truth[:60]), "sample.csv")
    run_commands("inputs.md#A sample drawn elsewhere", truth)
    assert "The strata are weighted by their sizes" in capsys.readouterr().out


def test_the_examples_of_scores_and_errors(capsys):
    run_commands("results.md#Scores and errors", spam())
    [example], logged = blocks("results.md#Scores and errors", "python"), {}
    mlflow = SimpleNamespace(log_metrics=logged.update)
    exec(example, {"study": fl.load_study("spam.study"), "mlflow": mlflow})
    assert "\ncost  " in capsys.readouterr().out
    assert 0.7 < logged["roc_auc_class_spam_low"] < logged["roc_auc_class_spam"] < 1


def test_the_example_of_a_simulation(capsys):
    run_commands("recipes.md#Trying it on known labels", spam())
    assert "label saving" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES)
def test_the_reference_is_current(page):
    assert (ROOT / "docs" / page).read_text() == PAGES[page](), "run python -m docs.reference"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them: a heading that comes again gets -1, -2 and so on."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{name}-{k}" if k else name for name, count in counts.items() for k in range(count)}


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text())
    assert set(listed) == {page.name for page in ROOT.glob("docs/*.md")}


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_commands_have_the_flags_shown(page):
    text, reference = page.read_text(), (ROOT / "docs/commands.md").read_text()
    for command, rest in re.findall(r"^(?:\$ )?fewlabels ([a-z-]+) (.*)", text, re.MULTILINE):
        if "--" in rest:
            usage = reference.split(f"## {command}\n")[1].split("\n## ")[0]
            assert set(re.findall(r"--[a-z-]+", rest)) <= set(re.findall(r"--[a-z-]+", usage))
