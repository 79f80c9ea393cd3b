import json

import pyarrow as pa
import pyarrow.csv
import pytest
from rich.cells import cell_len

import fewlabels as fl
from fewlabels.cli.app import main
from tests.contests import battles, label, models, study_of


@pytest.fixture
def run(capsys):
    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert stopped.value.code == code, err
        return json.loads(out) if "--json" in arguments else out

    return run


def test_best_exits_as_a_check_does(run, tmp_path):
    (pool, truth), path = battles([0, 2.5, -1]), tmp_path / "arena.study"
    pa.csv.write_csv(pa.table(pool), tmp_path / "battles.csv")
    roles = "--pair", "answer_a,answer_b", "--system", "model_a,model_b", "--judge", "judge"
    said = run("init", path, tmp_path / "battles.csv", *roles, "--best-within", 0.02, "--rng", 0)
    assert "to name the best to within 0.02" in said
    assert run("best", path, code=3).startswith("undecided: No row has a label")
    with fl.load_study(path) as study:
        label(study, truth, 20)
        assert "more labels" in run("forecast", path)
        label(study, truth, 100)
        assert run("leaderboard", path, "--json") == study.leaderboard().to_pylist()
    assert run("best", path).startswith('decided: Choose "s1"')
    assert run("best", path, "--metric", "bradley_terry", "--json")["name"] == "s1"
    assert run("best", path, "--lower-is-better", "--within", 0.9, "--json")["name"] == "s2"


def test_a_leaderboard_fits_100_columns_whatever_the_names(run, tmp_path):
    pool, truth = models([0.6, 0.9, 0.7])
    pool = {f"m{'模型' * 40}{name}": said for name, said in pool.items()}
    label(study_of(pool, tmp_path / "s.study"), truth, 60)
    lines = run("leaderboard", tmp_path / "s.study").splitlines()
    assert "fewlabels leaderboard" in run("estimate", tmp_path / "s.study")
    assert max(map(cell_len, lines)) <= 100
    assert [line.split()[1][-2:] for line in lines if "-o-" in line] == ["m1", "m2", "m0"]


def test_the_demo_finds_the_best_reader(run):
    said = run("demo", "--best")
    assert 'Choose "svm_rbf"' in said
    assert 'By all the labels, "svm_rbf"' in said
