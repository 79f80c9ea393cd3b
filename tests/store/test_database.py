import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import fewlabels as fl
from fewlabels.store.database import Database
from fewlabels.study.file import StudyFile
from tests.pools import answer, binary_pool

POOL, TRUTH = binary_pool(500)


@pytest.fixture
def path(tmp_path):
    with fl.create_study(tmp_path / "a.study", POOL, method="random", rng=0) as study:
        answer(study, TRUTH, 30)
    return tmp_path / "a.study"


def execute(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)


def test_an_existing_study_is_never_replaced(path):
    before = path.read_bytes()
    with pytest.raises(fl.FewlabelsError, match="already exists"):
        fl.create_study(path, POOL)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "no such study"),
        (lambda path: path.write_text("id,label\n1,spam\n" * 100), "not a study file"),
        (lambda path: path.write_bytes(b""), "not a study file"),
        (lambda path: execute(path, "PRAGMA application_id = 5"), "not a study file"),
        (lambda path: execute(path, "PRAGMA user_version = 99"), "format 99, from a newer version"),
        (lambda path: path.write_bytes(path.read_bytes()[:20000]), "damaged or cut short"),
        (lambda path: execute(path, "UPDATE fit SET arrays = x'80049500'"), "damaged"),
        (lambda path: execute(path, "CREATE VIEW v AS SELECT 1"), "triggers or views"),
    ],
)
def test_a_file_that_is_no_sound_study_is_refused_by_name(path, spoil, message):
    spoil(path)
    with pytest.raises(fl.FewlabelsError, match=message):
        fl.load_study(path).estimate()


def test_a_crashed_study_s_journal_is_never_replayed_into_a_new_one(tmp_path):
    (tmp_path / "a.study-journal").write_bytes(b"left over")
    with pytest.raises(fl.FewlabelsError, match="left from a crash"):
        fl.create_study(tmp_path / "a.study", POOL)


def test_fits_that_no_round_used_do_not_pile_up(path):
    study = fl.load_study(path)
    for row in range(10):
        study.add_labels([row], [1 - TRUTH[row]])
    assert study._file.database.value("SELECT count(*) FROM fit") <= 4


def test_a_read_only_study_gives_estimates_and_refuses_answers(path):
    study = fl.Study(
        StudyFile(Database(path, "ro"))
    )  # as SQLite opens one; root ignores file modes
    assert study.estimate().n_labels == 30
    with pytest.raises(fl.FewlabelsError, match="read-only"):
        study.ask(5)


def test_a_full_disk_leaves_the_study_as_it_was(path):
    study, size = fl.load_study(path), path.stat().st_size
    before = study.status(), study.export(), study.estimate()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    code = (
        "import fewlabels as fl\n"
        f"try: fl.load_study({str(path)!r}).ask(400)\n"
        "except fl.FewlabelsError as error: print(error)"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], preexec_fn=limit_file_size, capture_output=True, text=True
    )
    assert "is full" in result.stdout
    assert (study.status(), study.export(), study.estimate()) == before


def test_an_interrupted_init_leaves_nothing(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("fewlabels.store.designs.write_frame", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fl.create_study(tmp_path / "a.study", POOL)
    assert not list(tmp_path.iterdir())
