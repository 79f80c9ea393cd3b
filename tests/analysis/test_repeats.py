"""An item's equal outputs are labeled once, and that label must serve every figure rightly."""

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from tests.contests import JUDGED, label, labeler, study_of, systems


def repeating(n_items=60):
    """s1 repeats s0 on three items in four, and the judge flatters s1 all the same."""
    pool, truth = systems([4.2, 4.2, 1.8], n_items=n_items)
    same = 3 * n_items // 4
    copies = slice(n_items, n_items + same)
    pool["answer"][copies], truth[copies] = pool["answer"][:same], truth[:same]
    pool["judge"][copies] = 5
    return pool, truth


def test_the_frames_export_gives_each_systems_estimate():
    pool, truth = repeating()
    study = label(study_of(pool, **JUDGED), truth, 30, 30)
    sums = np.zeros((3, 2))
    for row in study.export(frame=True).to_pylist():
        for part in row["counts_as"]:
            sums[row["id"] // 60] += row["weight"] * part["rows"] * np.array([part["label"], 1])
    ours = [one.value for one in study.estimate_by("system")]
    assert sums[:, 0] / sums[:, 1] == pytest.approx(ours, abs=1e-5)


def test_a_judges_own_figure_is_of_each_rows_own_verdict():
    pool, truth = repeating()
    study = label(study_of(pool, **JUDGED), truth, 40)
    said = [one.judges[0].value for one in study.estimate_by("system")]
    assert said == pytest.approx(pool["judge"].reshape(3, -1).mean(1))
    assert "first copy" in str(study.estimate("mae"))
    assert "first copy" not in str(study.estimate())


def test_a_review_counts_each_repeat_once():
    pool, truth = repeating()
    study = label(study_of(pool, **JUDGED), truth, 200)
    rows = study.ask(200, review=True, labeler="Expert")
    study.tell(rows["id"], labeler(truth)(rows), review=True, labeler="Expert")
    found = study.estimate()
    assert [found.low, found.value, found.high] == pytest.approx([truth.mean()] * 3)


def test_a_sampled_frame_labels_each_of_its_rows():
    """Its rows are sampled one by one, and its variance is worked out so."""
    pool, truth = repeating(200)
    assert label(study_of(pool, frame_size=400, **JUDGED), truth, 600).status().n_labels == 400


def test_rows_with_other_predictions_are_not_taken_for_equal():
    pool, truth = repeating()
    pool["guess"] = pool.pop("judge")
    questions = {
        "good": fl.Question(scale=(1, 5)),
        "grade": fl.Question(prediction="guess", scale=(1, 5), metric="mae"),
    }
    study = study_of(pool, system="system", item="item", questions=questions)
    both = lambda rows: [{"good": y, "grade": y} for y in labeler(truth)(rows)]  # noqa: E731
    study.run(both, budget=200, batch_size=200, progress=False)
    found = [one.value for one in study.estimate_by("system", question="grade")]
    assert found == pytest.approx(np.abs(pool["guess"] - truth).reshape(3, -1).mean(1))


@pytest.mark.parametrize("how", ["show", "add_model"])
def test_what_tells_repeats_apart_must_come_before_the_first_draw(how):
    pool, truth = repeating()
    pool["steps"] = [f"The steps of row {row} went like this." for row in range(180)]

    def change(study):
        if how == "show":
            study.show(["answer", "steps"])
        else:
            study.add_model(pa.table({"new": 1 + np.arange(180) / 45}), prediction="new")
        return study

    early, late = (study_of(pool, show=["answer"], keep=["steps"], **JUDGED) for _ in range(2))
    assert label(change(early), truth, 200).status().n_labels == 180
    with pytest.raises(fl.FewlabelsError, match="taken for equal"):
        change(label(late, truth, 20))
    assert late.show().column_names == ["id", "answer"]
    assert label(late, truth, 200).status().n_labels == 135
