"""The manual's examples run, and its references and links are current."""

import csv
import io
import json
import re
import shlex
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
from tests.list_pools import search_pool, span_pool, tag_pool
from tests.pools import binary_pool, truth_table

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run_commands(page, labels):
    for line in "".join(blocks(page, "sh")).splitlines():
        if not line.startswith("fewlabels"):
            continue
        if line.startswith("fewlabels tell"):
            batch = Path(shlex.split(line)[3])
            asked = batch.rename("asked.csv").read_text("utf-8-sig")
            sheet = csv.DictReader(io.StringIO(asked))
            answers = [f"{row['key']},{labels[int(row['id'])]}" for row in sheet]
            batch.write_text("\n".join(["key,label", *answers]), "utf-8")
        with pytest.raises(SystemExit, match=r"^0$"):
            main(shlex.split(line)[1:])


def test_the_readme_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    [example] = blocks("README.md", "python")
    exec(example, {})
    assert "95% interval" in capsys.readouterr().out


def test_the_judges_guide_runs_word_for_word(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    logs, truth = chat_logs()
    Path("logs.jsonl").write_text("\n".join(map(json.dumps, logs[:600].to_pylist())))
    run_commands("docs/judges.md", truth["label"].to_pylist())
    said = capsys.readouterr().out
    assert "terse minus chatty" in said
    assert 'Judge "judge.verdict" alone says 0.8' in said
    assert "judge" not in Path("asked.csv").read_text("utf-8-sig")


def write_spam_pool():
    pool, truth = binary_pool(600)
    names = np.array(["ham", "spam"])
    pool = pool.set_column(1, "prediction", pa.array(names[pool["prediction"]]))
    pyarrow.csv.write_csv(pool.rename_columns({"group": "sender"}), "pool.csv")
    return names, truth


def test_the_guide_to_scores_runs_word_for_word(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, truth = write_spam_pool()
    run_commands("docs/diagnosis.md", names[truth])
    [example], logged = blocks("docs/diagnosis.md", "python"), {}
    mlflow = SimpleNamespace(log_metrics=logged.update)
    exec(example, {"study": fl.load_study("spam.study"), "mlflow": mlflow})
    assert "\ncost  " in capsys.readouterr().out
    assert 0.7 < logged["roc_auc_class_spam_low"] < logged["roc_auc_class_spam"] < 1


def test_the_tutorial_runs_word_for_word(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, truth = write_spam_pool()
    pyarrow.csv.write_csv(truth_table(names[truth]), "truth.csv")
    pyarrow.csv.write_csv(truth_table(names[truth[:20]]), "old-labels.csv")

    run_commands("docs/tutorial.md", names[truth])
    assert "from 70 labels" in capsys.readouterr().out

    [example] = blocks("docs/tutorial.md", "python")
    exec(example, {"label_rows": lambda rows: names[truth[rows["id"].to_pylist()]]})
    assert capsys.readouterr().out.count("from 145 labels") == 3


def test_the_weekly_guide_runs_word_for_word(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pool, truth = binary_pool(1500)
    for week in range(3):
        rows = pool.rename_columns({"group": "region"}).slice(500 * week, 500)
        pyarrow.csv.write_csv(rows, f"week{week + 1}.csv")
    pyarrow.csv.write_csv(truth_table(truth[:60]), "sample.csv")
    run_commands("docs/every-week.md", truth)
    said = capsys.readouterr().out
    assert "passes on 100 labels" in said
    assert "The strata are weighted by their sizes" in said

    [example] = blocks("docs/every-week.md", "python")
    exec(example, names := {"label_rows": lambda rows: truth[rows["id"]]})
    assert names["table"]["n_labels"].to_pylist() == [100, 100, 100]


def test_the_guide_to_lists_runs_word_for_word(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tickets, tags), (requests, spans), (results, grades) = tag_pool(), span_pool(), search_pool()
    labels = ["; ".join(label) or "none" for label in tags]
    for text, label in zip(requests["text"].to_pylist(), spans, strict=True):
        typed = (f"{span['label']}: {text[span['start'] : span['end']]}" for span in label)
        labels.append("; ".join(typed) or "none")
    tickets.to_pandas().to_json("tickets.jsonl", orient="records", lines=True)
    rows = (json.dumps(row | {"id": 300 + row["id"]}) for row in requests.to_pylist())
    Path("requests.jsonl").write_text("\n".join(rows))
    results.to_pandas().eval("id = 600 + id").to_csv("results.csv", index=False)
    run_commands("docs/structured.md", labels + grades)
    assert capsys.readouterr().out.count("Answers: 50 new") == 3


@pytest.mark.parametrize("page", PAGES)
def test_the_reference_is_current(page):
    assert (ROOT / "docs" / page).read_text() == PAGES[page](), "run python -m docs.reference"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_the_flags_shown(page):
    text, reference = page.read_text(), (ROOT / "docs/commands.md").read_text()
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for command, rest in re.findall(r"^(?:\$ )?fewlabels ([a-z-]+) (.*)", text, re.MULTILINE):
        if "--" in rest:
            usage = reference.split(f"## {command}\n")[1].split("\n## ")[0]
            assert set(re.findall(r"--[a-z-]+", rest)) <= set(re.findall(r"--[a-z-]+", usage))


def test_the_guide_to_rare_positives_runs_word_for_word(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pool, truth = binary_pool(20_000, offset=-7)
    pyarrow.csv.write_csv(pool.select(["id", "prediction", "score"]), "pairs.csv")
    run_commands("docs/rare-positives.md", truth)
    assert "misses thin out" in capsys.readouterr().out
