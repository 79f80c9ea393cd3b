import pytest

import fewlabels as fl
from tests.exchange.sheet_tools import command, fill, read_rows, recorded, small_study, write_rows
from tests.pools import rubric, rubric_pool

POOL, TRUTH = rubric_pool(60)
NAMES = list(rubric())


def answers(study, name):
    rows = study.export(question=name).to_pylist()
    return {row["id"]: row["label"] for row in rows if row["status"] != "outstanding"}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_a_half_filled_row_counts_for_what_it_answers(tmp_path, suffix):
    study, path = fl.create_study(None, POOL, questions=rubric()), tmp_path / f"sheet{suffix}"
    a, b, c, _ = fl.ask(study, path, 4)["id"].to_pylist()
    rows = read_rows(path)
    assert rows[0] == ["key", *NAMES, "comment", "id", "response"]
    rows[1][1:5] = ["Yes", "4", "12.50", "-a remark, with a comma"]
    rows[2][1:4] = ["?", "", "(empty)"]
    rows[3][3] = "[noise] 007"
    write_rows(path, rows)
    with pytest.raises(fl.FewlabelsError, match="not yet told"):
        fl.ask(study, path, 1)
    receipt = fl.tell(study, path)
    assert (receipt.new, fl.tell(study, path).new) == (6, 0)
    assert "Not answered yet (helpful): 3 of the 4" in str(receipt)
    assert answers(study, "safe") == {a: "yes", b: None}
    assert answers(study, "helpful") == {a: 4}
    assert answers(study, "total") == {a: "12.50", b: "", c: "[noise] 007"}
    assert study.labels(question="helpful")["comment"].to_pylist() == ["-a remark, with a comma"]
    assert len(fl.ask(study, path, outstanding=True)) == 3


def test_a_number_in_brackets_is_refused_where_it_may_be_negative(tmp_path):
    questions = {
        "stars": fl.Question(scale=(1, 5)),
        "profit": fl.Question(prediction="gpt_helpful", metric="mae"),
    }
    study = fl.create_study(None, POOL, questions=questions, show=["response"])
    fl.ask(study, path := tmp_path / "sheet.csv", 1)
    header, row = read_rows(path)
    write_rows(path, [header, [row[0], "(2)", "(2)", *row[3:]]])
    with pytest.raises(fl.FewlabelsError, match=r'column "profit", .* is not a number'):
        fl.tell(study, path)
    write_rows(path, [header, [row[0], "(2)", "-2", *row[3:]]])
    fl.tell(study, path)
    assert [list(answers(study, name).values()) for name in questions] == [[2], [-2]]


def test_a_text_question_with_no_model_is_refused_in_its_own_words():
    with pytest.raises(fl.FewlabelsError, match=r'"notes": wer measures a model'):
        fl.create_study(None, POOL, questions=rubric() | {"notes": fl.Question(label_type="text")})


def test_a_bad_cell_names_its_question_and_records_nothing(tmp_path):
    study, path = fl.create_study(None, POOL, questions=rubric()), tmp_path / "sheet.csv"
    fl.ask(study, path, 1)
    rows = read_rows(path)
    write_rows(path, [rows[0], [rows[1][0], "yes", "6", *rows[1][3:]]])
    with pytest.raises(fl.FewlabelsError, match=r'Question "helpful": .*sheet.csv, row 2'):
        fl.tell(study, path)
    assert not answers(study, "safe")


def test_a_comment_is_recorded_in_any_study_and_never_written_over(tmp_path):
    study, path = small_study(), tmp_path / "sheet.csv"
    fl.ask(study, path, 2)
    header, first, second = fill(path, ["ham", "spam"])
    fl.tell(study, path)
    write_rows(path, [[*header, "Comment"], [*first, ""], [*second, "odd"]])
    with pytest.raises(fl.FewlabelsError, match="comments not yet told"):
        fl.ask(study, path, 1)
    assert fl.tell(study, path) == fl.Receipt(unchanged=2)
    assert study.export()["comment"].to_pylist() == [None, "odd"]
    assert len(fl.ask(study, path, 1)) == 1


def test_a_pools_own_column_of_comments_is_none_of_a_labelers(tmp_path):
    study, path = small_study(comment=["first!", "spam it is"]), tmp_path / "sheet.csv"
    fl.ask(study, path, 2)
    header, first, second = fill(path, ["ham", "spam"])
    write_rows(path, [[*header, "labeler_comment"], [*first, "mine"], [*second, ""]])
    fl.tell(study, path)
    assert len(recorded(study)) == 2
    assert study.export()["comment"].to_pylist() == ["mine", None]


def test_the_commands_take_a_rubric_from_its_file_to_its_report(tmp_path, capsys):
    import pyarrow.parquet as pq

    study, sheet, toml = (tmp_path / name for name in ("s.study", "sheet.csv", "rubric.toml"))
    pq.write_table(POOL, tmp_path / "pool.parquet")
    toml.write_text(
        '[safe]\nclasses = ["yes", "no"]\njudge = "judge.safe"\npasses = "yes"\n'
        '[total]\nlabel_type = "text"\nprediction = "invoice.total"\n'
    )
    assert not command(
        "init", study, tmp_path / "pool.parquet", "--questions", toml, "--keep", "region"
    )
    assert not command("ask", study, "-n", 40, "-o", sheet)
    header, *rows = read_rows(sheet)
    for row in rows:
        row[1:4] = *(TRUTH[int(row[4])][name] for name in ("safe", "total")), "<b>so</b>"
    write_rows(sheet, [header, *rows])
    assert not command("tell", study, sheet)
    capsys.readouterr()
    assert not command("estimate", study)
    lines = [line.split("  ")[0] for line in capsys.readouterr().out.splitlines() if line[0] != " "]
    assert lines == [
        "safe: prevalence (class yes)",
        "safe: prevalence (class no)",
        "total: wer",
        "all_pass",
    ]
    assert not command("estimate", study, "--by", "region")
    assert command("check", study, "--question", "total", "--at-most", 0.9, "--ceiling", 1) == 0
    assert not command("estimate", study, "--question=total", "--ignore=case,punctuation")
    assert not command("export", study)
    assert 'only about "safe". Give --question for total' in capsys.readouterr().err
    assert not command("errors", study, "--question", "total")
    assert " -> 0]" in capsys.readouterr().out
    assert not command("report", study, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Every question is passed by" in page
    assert "&lt;b&gt;so&lt;/b&gt;" in page
    assert "<ins>0</ins>" in page
