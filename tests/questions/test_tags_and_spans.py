"""Studies whose labels are tags or spans, from the pool to the report."""

import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics as sk
from sklearn.preprocessing import MultiLabelBinarizer

import fewlabels as fl
from fewlabels.questions.lists.imagined import IMAGINED
from fewlabels.records import ALL, Tally
from fewlabels.snapshot.quantity import Quantity, measure_of
from tests.exchange.sheet_tools import ask_ids, command, fill
from tests.list_pools import TAGS, WORDS, label, recorded, span_pool, tag_pool

both = pytest.mark.parametrize("make_pool", [tag_pool, span_pool])
SCORES = {"precision": sk.precision_score, "recall": sk.recall_score, "f1": sk.f1_score}


def new_study(pool, path=None, **options):
    options = {"metric": "micro_f1", "rng": 0, "features": [], **options}
    return fl.create_study(path, pool, **options)


def test_tags_match_scikit_learn():
    pool, truth = tag_pool()
    weight, classes = np.random.default_rng(0).exponential(size=300), [*TAGS, "unused"]
    study = new_study(pool.append_column("w", [weight]), weight="w", classes=classes)
    label(study, truth, 300)
    y, p = map(
        MultiLabelBinarizer(classes=classes).fit_transform, (truth, pool["prediction"].to_pylist())
    )
    assert study.estimate("accuracy").value == pytest.approx(
        sk.accuracy_score(y, p, sample_weight=weight)
    )
    for name, score in SCORES.items():
        options = {"sample_weight": weight, "zero_division": 0}
        for average in ("micro", "macro"):
            expected = score(y, p, average=average, **options)
            assert study.estimate(f"{average}_{name}").value == pytest.approx(expected)
        each = [one.value for one in study.estimate_per_class(name)]
        assert each[:4] == pytest.approx(score(y, p, average=None, **options)[:4])
    share = study.estimate("prevalence", pos_label="bug").value
    assert share == pytest.approx(np.average(y[:, 1], weights=weight))


def test_spans_count_only_when_place_and_class_agree():
    pool, truth = span_pool()
    study = new_study(pool, classes=[*WORDS, "Unused"])
    label(study, truth, 300)
    true, predicted = (
        {(row, s["start"], s["end"], s["label"]) for row, spans in enumerate(column) for s in spans}
        for column in (truth, pool["prediction"].to_pylist())
    )

    def f1(classes):
        a, b = ({span for span in spans if span[3] in classes} for spans in (true, predicted))
        return 2 * len(a & b) / (len(a) + len(b))

    hits, each = len(true & predicted), [f1([name]) for name in WORDS]
    assert study.estimate("micro_precision").value == pytest.approx(hits / len(predicted))
    assert study.estimate("micro_recall").value == pytest.approx(hits / len(true))
    assert study.estimate("micro_f1").value == pytest.approx(f1(WORDS))
    assert study.estimate("macro_f1").value == pytest.approx(np.mean(each))
    assert [one.value for one in study.estimate_per_class()][:3] == pytest.approx(each)
    wrong_rows = {span[0] for span in true ^ predicted}
    assert study.estimate("accuracy").value == pytest.approx(1 - len(wrong_rows) / 300)


@both
def test_simulated_intervals_cover(make_pool, monkeypatch):
    monkeypatch.setattr("fewlabels.simulation.simulate.RANDOM_REPEATS", 100)
    pool, truth = make_pool(600)
    truth = pa.table({"id": range(600), "label": truth})
    options = {"metric": "micro_f1", "features": [], "n_jobs": 1}
    rows = fl.simulate(pool, truth, method="auto", budget=[40], repeats=30, **options).to_pylist()
    for row in rows:
        assert row["coverage"] >= 26 / 30
        assert row["width"] < 0.24
        assert abs(row["bias"]) < 3 * row["bias_std_error"]


@both
@pytest.mark.parametrize("frame_size", [None, 150])
def test_seeds_a_second_model_slices_gates_and_the_report(make_pool, frame_size, tmp_path):
    pool, truth = make_pool()
    empty = truth.index([])
    seeds = pa.table({"id": [empty, 299], "label": [[], truth[299]]})
    pq.write_table(pool.drop_columns("other"), tmp_path / "pool.parquet")
    study = new_study(tmp_path / "pool.parquet", labels=seeds, keep=["team"], frame_size=frame_size)
    study.add_labels([297, 298], [truth[297], truth[298]])
    assert recorded(study) == {id_: truth[id_] for id_ in (empty, 297, 298, 299)}
    study.add_model(pool.select(["id", "other"]), prediction="other")
    label(study, truth, 100)

    census = new_study(pool, prediction=["prediction", "other"], keep=["team"])
    label(census, truth, 300)
    for ours, exact in zip(
        [study.compare(), *study.estimate_by("team")],
        [census.compare(), *census.estimate_by("team")],
        strict=True,
    ):
        assert exact.low == exact.high
        assert ours.low < exact.value < ours.high < ours.low + 0.5
    assert study.check(at_least=0.3).verdict == "pass"
    study.set_classes(study.status().classes)
    assert study.check("macro_f1", at_least=0.99).verdict != "pass"
    assert study.forecast(margin=0.2).n_more == 0
    fl.report(study, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "micro F1" in page
    assert all(name in page for name in study.status().classes)


def test_a_macro_average_allows_for_tags_that_no_label_bears_on():
    tags = [["common"]] * 2000 + [[f"rare {number}"] for number in range(8)]
    study = fl.create_study(None, pa.table({"prediction": tags}), metric="micro_f1", rng=1)
    assert max(label(study, tags, 20)) < 2000  # no rare tag was drawn
    result = study.estimate("macro_precision")
    assert "few labels or none" in str(result)
    assert "classes with no label yet" in result.assumes[0]
    assert result.low < (1 - 0.25 * 8 / 9) * result.value
    assert not study.estimate("micro_precision").assumes


def test_another_process_reads_the_labels(tmp_path):
    pool, truth = span_pool(30)
    with new_study(pool, tmp_path / "s.study", method="random") as study:
        ids = label(study, truth, 5)
    export = [sys.executable, "-m", "fewlabels", "export", "s.study", "-o", "out.jsonl"]
    subprocess.run(export, cwd=tmp_path, check=True, capture_output=True)
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines())
    assert {row["id"]: row["label"] for row in rows} == {id_: truth[id_] for id_ in ids}


@both
@pytest.mark.parametrize("form", ["jsonl", "csv", "csv of arrays"])
def test_a_pool_is_the_same_in_any_file(make_pool, form, tmp_path):
    pool, truth = make_pool(40)
    table, path = pool.to_pandas(), tmp_path / f"pool.{form.split()[0]}"
    if form != "csv of arrays":
        table["prediction"] = pool["prediction"].to_pylist()
    table.to_json(path, orient="records", lines=True) if form == "jsonl" else table.to_csv(path)
    studies = [new_study(source, metric="accuracy", method="random") for source in (pool, path)]
    for study in studies:
        label(study, truth, 40)
    assert studies[0].estimate("micro_f1") == studies[1].estimate("micro_f1")
    assert "other" not in studies[0].outstanding().column_names


def test_tags_with_separators(tmp_path, capsys):
    (tmp_path / "p.csv").write_text('id,prediction\n1,a; b\n2,\n3,"b, c"\n4,a|c\n')
    assert command("init", tmp_path / "s.study", tmp_path / "p.csv", "--label-type", "tags") == 0
    assert "label type     tags" in capsys.readouterr().out
    study = fl.load_study(tmp_path / "s.study")
    rows = study.ask(4, blind=False).sort_by("id")
    assert rows["prediction"].to_pylist() == [["a", "b"], [], ["b", "c"], ["a", "c"]]


def test_lists_in_disguise_are_not_silently_taken_for_something_else():
    def study_of(*cells):
        return fl.create_study(None, pa.table({"prediction": cells}), method="random")

    assert "--label-type tags" in str(study_of("a", "b", "a|b").status())
    assert "--label-type tags" not in str(study_of("a", "b|c", "a|d").status())
    with pytest.raises(fl.FewlabelsError, match=r"empty cells.*--label-type tags"):
        study_of("a", "b", "a|b", "")
    with pytest.raises(fl.FewlabelsError, match="a tag for each token"):
        study_of(["O", "B-City", "I-City"], ["O"])


def test_a_pipeline_s_output_that_pandas_saved(tmp_path):
    span = "{'entity_group': 'City', 'score': np.float32(0.5), 'start': np.int64(3), 'end': 7}"
    (tmp_path / "p.csv").write_text(f'text,prediction\nin Oslo,"[{span}]"\n')
    rows = fl.create_study(None, tmp_path / "p.csv").ask(1, blind=False)
    assert rows["prediction"].to_pylist() == [
        [{"start": 3, "end": 7, "label": "City", "score": 0.5}]
    ]


@pytest.mark.parametrize(
    "span",
    [
        {"entity_group": "City", "score": 0.9, "word": "Oslo", "start": 3, "end": 7},
        {"start": 1, "end": 2, "start_char": 3, "end_char": 7, "label_": "City"},
        [3, 7, "City"],
    ],
)
def test_other_tools_spans(span, tmp_path):
    (tmp_path / "p.jsonl").write_text(json.dumps({"sentence": "to Oslo", "prediction": [span]}))
    study = new_study(tmp_path / "p.jsonl")
    label(study, [[{"start": 3, "end": 7, "label": "City"}]], 1)
    assert study.estimate().value == 1


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_in_a_sheet_no_tags_is_an_answer_and_a_blank_is_not(suffix, tmp_path):
    study, sheet = new_study(tag_pool(30)[0], method="random"), tmp_path / f"sheet{suffix}"
    ids = ask_ids(study, sheet, 7)
    fill(sheet, ["Login; bug", "none", "[]", "bug,praise", '["bug"]', "?", None])
    assert fl.tell(study, sheet).new == 6
    given = [["bug", "login"], [], [], ["bug", "praise"], ["bug"]]
    assert recorded(study) == dict(zip(ids, given, strict=False))
    assert study.outstanding()["id"].to_pylist() == ids[6:]
    fl.ask(study, sheet, 1)  # all its labels are told, so it may be written over


def test_spans_are_typed_by_their_words(tmp_path):
    pool = pa.table({"text": ["😀 Oslo or oslo, Oslo; then\r\nhome"] * 3, "prediction": ["[]"] * 3})
    study = new_study(pool, label_type="spans", classes=["City", "Trip"], method="random")
    ids = ask_ids(study, tmp_path / "s.csv", 3)
    fill(tmp_path / "s.csv", ["City: Oslo"])
    with pytest.raises(fl.FewlabelsError, match=r'row 2.*has "Oslo" 2 times'):
        fl.tell(study, tmp_path / "s.csv")
    fill(tmp_path / "s.csv", ["city: Oslo #2; City: oslo", "Trip: Oslo; then home", "none"])
    fl.tell(study, tmp_path / "s.csv")
    places = [[(s["start"], s["end"]) for s in recorded(study)[id_]] for id_ in ids]
    assert places == [[(10, 14), (16, 20)], [(16, 32)], []]


@pytest.mark.parametrize(
    ("make_pool", "bad", "message"),
    [
        (tag_pool, ["bug", "bgu"], '"bgu" is not a tag of this study'),
        (tag_pool, [0, 1, 0, 0], "has a 0 or 1 for each tag"),
        (span_pool, [{"start": 0, "end": 99, "label": "City"}], "from 0 to 99 is outside its text"),
        (span_pool, [{"start": 4, "end": 2, "label": "City"}], "from 4 to 2 is reversed"),
        (span_pool, [{"start": 0, "end": 2, "label": "Town"}], '"Town" is not a class'),
        (span_pool, [{"start": 0.5, "end": 2, "label": "City"}], "needs two whole numbers"),
    ],
)
def test_a_bad_label_names_its_row_and_records_nothing(make_pool, bad, message):
    study = new_study(make_pool(30)[0], method="random")
    ids = study.ask(2)["id"].to_pylist()
    with pytest.raises(fl.FewlabelsError, match=f'id "{ids[1]}".*{message}.*Nothing was recorded'):
        study.tell(ids, [[], bad])
    assert not recorded(study)


@pytest.mark.parametrize(
    ("span", "message"),
    [
        ({"start": 3, "end": 8, "entity": "City"}, "row 2.*outside its text"),
        ({"start": 7, "end": 3, "entity": "City"}, "row 2.*reversed"),
        ({"start": 3, "end": 7, "entity": "B-City"}, "row 2.*tags one token"),
    ],
)
def test_a_bad_prediction_names_its_row(span, message):
    with pytest.raises(fl.FewlabelsError, match=message):
        new_study(pa.table({"text": ["hi", "to Oslo"], "prediction": [[], [span]]}))


def test_what_does_not_apply_is_refused():
    pool, truth = tag_pool(30)
    with pytest.raises(fl.FewlabelsError, match="was not made for a study of tags"):
        new_study(pool, metric="accuracy", method="score-bins")
    with pytest.raises(fl.FewlabelsError, match="takes no threshold"):
        new_study(pool, threshold=0.5)
    study = new_study(pool)
    label(study, truth, 10)
    for refused, message in [
        (study.weak_slices, "this is a study of tags"),
        (study.calibration, "this is a study of tags"),
        (lambda: study.ask(1, review=True), "this is a study of tags"),
        (study.confusion_matrix, "has no confusion matrix"),
        (lambda: study.thresholds(pos_label="bug"), "study of tags"),
        (lambda: study.estimate("mcc"), "Choose from: .*micro_f1"),
        (lambda: study.estimate("f1"), "such as micro_f1"),
        (lambda: study.estimate(lambda label, prediction: 0), "Give a metric's name"),
    ]:
        with pytest.raises(fl.FewlabelsError, match=message):
            refused()


@both
@pytest.mark.parametrize("copies", [1, 2])
def test_lists_are_read_alike_from_arrow_and_from_text(make_pool, copies):
    """Out of order, and perhaps with each item twice."""
    pool, _ = make_pool(60)
    label_type, stored = new_study(pool)._file.label_type, pool["prediction"]
    cells = [cell[::-1] * copies for cell in stored.to_pylist()]
    columns = pa.array(cells, stored.type), pa.array(map(json.dumps, cells))

    first, second = (label_type.tidy_predictions(column, "prediction") for column in columns)
    assert first.to_pylist() == second.to_pylist()
    assert list(map(len, first)) == list(map(len, stored))
    assert label_type.code_predictions(first, "").tolist() == list(map(label_type.code, cells))


@both
def test_a_class_is_counted_alike_alone_and_among_all(make_pool):
    pool, truth = make_pool()
    names = [*TAGS, *WORDS, *"abcdef"]
    study = new_study(pool, classes=names, prediction=["prediction", "other"])
    label(study, truth, 40)
    snapshot = study._file.snapshot()
    name = "bug" if make_pool is tag_pool else "City"
    own = np.append(0, 1 + len(names) * np.arange(3) + names.index(name))
    for model in ("prediction", "other"):
        alone, among, together = (
            measure_of(snapshot, Quantity(metric, name, model))
            for metric in ("f1", "macro_f1", "micro_f1")
        )
        cases = IMAGINED, IMAGINED[5:9], snapshot.outputs().prediction[None, ::-1]
        for labels, rows in zip(cases, (ALL, np.arange(300)[::-1], ALL), strict=True):
            tally = Tally(rows, labels, np.random.default_rng(0).random((len(labels), 300)))
            totals, slopes = among.totals(tally), np.array([1.0, 2, 3, 5])
            assert totals[own].all()
            assert alone.totals(tally) == pytest.approx(totals[own])
            assert together.totals(tally)[1:] == pytest.approx(totals[1:].reshape(3, -1).sum(1))
            values = alone.contributions(rows, labels, slopes)
            assert (tally.mass * values).sum() == pytest.approx(totals[own] @ slopes)


@both
@pytest.mark.parametrize("metric", ["micro_f1", "macro_f1", "f1", "accuracy", "prevalence"])
def test_a_measure_reads_its_own_surprises_as_it_would_such_labels(make_pool, metric):
    pool, truth = make_pool()
    study = new_study(pool)
    label(study, truth, 20)
    snapshot = study._file.snapshot()
    measure = measure_of(snapshot, Quantity(metric, "bug" if make_pool is tag_pool else "City"))
    known, slopes = snapshot.evidence.known, np.sqrt(2 + np.arange(measure.n_totals))
    quickly, plainly = (
        measure.contributions(ALL, labels, slopes)
        for labels in (measure.own_surprises(known), measure.surprises(known))
    )
    assert np.ptp(plainly, axis=0).any()
    assert quickly == pytest.approx(plainly)


@both
def test_seed_labels_are_checked_by_the_predictions_beside_them(make_pool):
    pool, truth = make_pool()
    seeds = pa.table({"id": pool["id"][:20], "label": truth[:20]})
    study = new_study(pool, method="random")
    with pytest.raises(fl.FewlabelsError, match="another prediction"):
        study.add_labels(seeds.append_column("prediction", pool["prediction"][20:40]))
    assert study.add_labels(seeds.append_column("prediction", pool["prediction"][:20])).new == 20


def test_like_notices_that_the_model_has_changed():
    pool, _ = tag_pool()
    pool = pool.append_column("x", [np.arange(300.0)])
    other = pool.drop_columns("prediction").append_column("prediction", [[["bug"]] * 300])
    earlier = new_study(pool, method="random", features=["x"])
    notes = fl.create_study(None, other, like=earlier).status().notes
    assert any("seems to have changed" in note for note in notes)
