import pytest

import fewlabels as fl
from fewlabels.study.declaring import remove_class
from tests.exchange.sheet_tools import command
from tests.pools import answer, binary_pool, multiclass_pool


def test_a_class_typed_another_way_is_the_same_class():
    pool, _ = multiclass_pool(100)
    study = fl.create_study(None, pool, method="random", features=[])
    ids = study.ask(1)["id"]
    study.tell(ids, ["Cat"], new_classes=["Cat", " DOG", "fi\u200bsh"])
    assert study.status().classes == ("bird", "cat", "dog", "fish")
    for name in ("can't tell", "?", "\u200d", "a\tb"):
        with pytest.raises(fl.FewlabelsError, match="name"):
            study.tell([], [], new_classes=[name])


def test_a_removed_class_leaves_no_trace(tmp_path, capsys):
    pool, truth = multiclass_pool(300)
    path = tmp_path / "s.study"
    study = fl.create_study(path, pool, method="random", features=[], rng=0)
    answer(study, truth, 60)

    def outputs():
        for flags in (["--per-class"], ["--confusion-matrix"], ["--metric", "macro_f1"]):
            assert command("estimate", path, *flags) == 0
        return capsys.readouterr().out

    study.tell([], [], new_classes=["stoat", "toad"])
    remove_class(study._file, "stoat")
    printed = outputs()
    fl.report(study, tmp_path / "report.html")
    assert "toad" in printed
    assert "stoat" not in printed + (tmp_path / "report.html").read_text()
    assert "classes with most labels" not in (tmp_path / "report.html").read_text()
    with pytest.raises(fl.FewlabelsError, match="not a class"):
        study.tell(study.ask(1)["id"], ["stoat"])
    study.tell([], [], new_classes=["Stoat"])
    assert study.status().classes[-2:] == ("stoat", "toad")


@pytest.mark.parametrize("metric", ["brier", "log_loss", "macro_f1", "roc_auc", "recall"])
def test_a_class_added_and_removed_changes_no_estimate(metric):
    pool, truth = binary_pool(300)
    study = fl.create_study(None, pool, rng=0)
    answer(study, truth, 60)
    before = study.estimate(metric)
    study.tell([], [], new_classes=[2])
    remove_class(study._file, "2")
    after = study.estimate(metric)
    assert (after.value, after.low, after.high) == pytest.approx(
        (before.value, before.low, before.high)
    )
