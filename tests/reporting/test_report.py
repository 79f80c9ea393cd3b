import re
import shlex
from html import unescape

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from fewlabels.results import count_sentence
from tests.exchange.sheet_tools import command
from tests.pools import answer, binary_pool, multiclass_pool, regression_pool


@pytest.fixture
def write(tmp_path):
    def write(study, **options):
        fl.report(study, path := tmp_path / "report.html", **options)
        html = path.read_text(encoding="utf-8")
        assert not re.search(r"\b(nan|None|inf)\b", text(html))
        return html

    return write


def text(html, section=None):
    if section:
        html = re.search(rf'(?s)<section (id|class)="{section}".*?</section>', html)[0]
    visible = re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", html)
    return " ".join(unescape(visible).split())


def shown(estimate):
    return f"{estimate.value:.3f} {estimate.low:.3f} to {estimate.high:.3f}"


def new_study(pool, path=None, **options):
    return fl.create_study(path, pool, method="random", rng=0, **options)


def test_it_gives_the_studys_own_figures(write):
    pool, truth = binary_pool()
    study, wrong = new_study(pool), np.flatnonzero(pool["prediction"].to_numpy() != truth)
    right = np.setdiff1d(np.arange(100), wrong)
    seeds = [*wrong[:30], *right[:10]]
    study.add_labels(seeds, truth[seeds])
    answer(study, truth, 150)
    unsure, *out = study.ask(3)["id"].to_pylist()
    study.cant_tell([unsure], labeler="ann")
    html, result = write(study, by="group", at_least=0.5, margin=0.02), study.estimate()

    assert (
        f"The model is right on about {result.value:.1%} of rows (95% interval {result.low:.1%} to "
        f"{result.high:.1%}). Accuracy: share of rows predicted rightly."
    ) in text(html)
    assert (
        "The pool has 1,500 rows. This rests on 190 labels (40 of them seed labels). "
        "For 1 more row, the answer was “can't tell”."
    ) in text(html)
    assert count_sentence(study.estimate("elusion")) in text(html)
    assert shown(study.estimate("roc_auc")) in text(html, "metrics")
    assert f"{shown(result)} 0.250" in text(html, "metrics")
    assert shown(study.estimate("recall")) in text(html, "metrics")
    assert shown(study.estimate("recall", pos_label=0)) in text(html, "classes")
    unmarked = re.sub("<sup>.*?</sup>", "", html)
    for one in study.estimate_by("group"):
        assert f"{one.slice} {one.n_labels} {shown(one)}" in text(unmarked, "slices")
    missed, found = study.confusion_matrix().to_pylist()[2:]
    cells = (f"{c['share']:.1%} {c['low']:.1%} to {c['high']:.1%}" for c in (missed, found))
    assert f" 1 {' '.join(cells)}" in text(html, "confusion")
    assert f"{study.thresholds([0.3])['recall'][0].as_py():.3f}" in text(html, "thresholds")
    assert "Pass. The labels show that the accuracy is at least 0.5." in text(html)
    assert f"{study.forecast(margin=0.02).n_more:,} more labels" in text(html)
    for expected in (f"ids: {unsure} ", f"ids: {out[0]}, {out[1]}", "ann gave 1 answer."):
        assert expected in text(html, "labels")
    assert "The labels are right" in text(html, "assumptions")
    assert all(f'id="{name}"' in html for name in ("convergence", "curves", "calibration"))
    examples = list(map(int, re.findall(r"id (\d+)", text(html, "examples"))))
    confidence = np.abs(pool["score"].to_numpy()[examples] - 0.5)
    assert (len(examples), set(examples) <= set(wrong)) == (8, True)
    assert list(confidence) == sorted(confidence, reverse=True)


def test_its_command_gives_the_figure_again(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pool, truth = multiclass_pool(300)
    with new_study(pool.select(["id", "prediction"]), "my pets.study") as study:
        answer(study, truth, 60)
    before = (tmp_path / "my pets.study").read_bytes()
    options = ["--metric", "fbeta", "--beta", 2, "--pos-label", "cat", "--confidence-level", 0.9]
    assert command("report", "my pets.study", *options) == 0
    assert (tmp_path / "my pets.study").read_bytes() == before
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    capsys.readouterr()
    assert command(*shlex.split(unescape(re.search(r"<pre>fewlabels (.*)", html)[1]))) == 0
    value, interval = re.search(r"  (\S+)  (\(90% .*?\))", capsys.readouterr().out).groups()
    assert f"F-beta for class “cat” is about {value} {interval}." in text(html)


def test_models_are_compared(write):
    pool, truth = regression_pool(400)
    pool = pool.append_column("new", pa.array(truth + 0.1))
    study = new_study(pool, prediction=["prediction", "new"], metric="mae")
    answer(study, truth, 200)
    html = write(study)
    assert "“new” against “prediction”: better." in text(html)
    assert f"{study.compare().value:.3f}" in text(html, "comparison")
    assert text(html, "examples").startswith("The largest errors of")
    assert "furthest from the label" in text(html, "examples")
    assert not re.search(r"\d errors", text(html))
    assert 'id="confusion"' not in html


def test_each_model_has_its_verdict_and_each_figure_its_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pool, truth = binary_pool(3000)
    noise = np.random.default_rng(0).random(3000)
    models = {"v1": truth ^ (noise < 0.3), "v2": truth, "v3": truth ^ (noise < 0.1)}
    study = new_study(pa.table({"group": pool["group"], **models}), "s", prediction=list(models))
    answer(study, truth, 200)
    fl.report(study, "r.html", at_least=0.9, margin=0.1, by="group")
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    for expected in (
        "“v1” fails. The labels show that the accuracy of “v1” is below the limit of 0.9.",
        "“v2” passes.",
        "“v3” is undecided.",
        "Label more rows, and check again.",
        "That is not close enough for a verdict.",
    ):
        assert expected in text(html)
    assert "No more labels" not in text(html)
    lines = unescape(re.search(r"(?s)<pre>(.*)</pre>", html)[1]).splitlines()
    codes = [command(*shlex.split(line)[1:]) for line in lines]
    assert [code for code in codes if code] == [4, 3]
    printed = capsys.readouterr().out
    for result in (study.compare(model="v2"), study.forecast(margin=0.1, model="v2")):
        assert str(result).splitlines()[0] in printed
    assert f"{study.estimate_by('group', model='v2')[0].low:.3f}" in printed
    assert "Accuracy of the model “v2” by “group”" in text(html)


def test_the_command_for_slices_quotes_a_comma(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pool = pa.table({"prediction": [0, 1] * 4, "city, state": ["a", "b"] * 4})
    html = write(new_study(pool, "s"), by="city, state")
    line = unescape(re.search(r"fewlabels (.*--by.*)", html)[1])
    assert command(*shlex.split(line)) == 0


def test_only_rates_share_an_axis(write):
    def n_bars(study, grades):
        ids = study.ask(10)["id"].to_pylist()
        study.tell(ids, grades[ids])
        return re.search(r'(?s)id="metrics".*?</section>', write(study))[0].count("<svg>")

    rows = np.arange(120)
    search = pa.table({"query": rows // 3, "rank": rows % 3 + 1})
    # nDCG, MRR and precision, but not the mean grade
    assert n_bars(new_study(search, group="query", rank="rank", scale=(0, 4), k=2), rows % 5) == 3
    small = new_study(pa.table({"prediction": rows / 1000}), metric="mae")
    assert n_bars(small, rows % 7 / 100) == 0


def test_a_note_is_said_once(write):
    pool, truth = regression_pool(600)
    study = new_study(pool.append_column("shop", pa.array(np.arange(600) % 15)), metric="mae")
    answer(study, truth, 150)
    study.cant_tell(study.ask(30)["id"])
    html = write(study, by="shop")
    assert text(html, "slices").count("Too few labels") == 1
    assert text(html).count("cannot be labeled") == 1
    [assumed] = study.estimate().assumes
    assert text(html).count(assumed.partition(" If you know")[0]) == 1
    assert not re.search(r"--\w|\w=", text(re.sub(r"(?s)<pre>.*</pre>", "", html)))
    assert all("Assumes" in text(html, section) for section in ("metrics", "slices"))


def test_a_model_that_cannot_be_compared_is_named(write):
    pool, _ = binary_pool(50)
    study = new_study(
        pool.append_column("new", pool["prediction"]),
        prediction=["prediction", "new"],
        score="score",
        metric="brier",
    )
    assert "“new” is not compared." in text(write(study))


def no_labels(study, truth):
    study.ask(5)


def seeds_only(study, truth):
    study.add_labels(range(20), truth[:20])


def all_unsure(study, truth):
    study.cant_tell(study.ask(10)["id"])


@pytest.mark.parametrize(
    ("prepare", "reason"),
    [(no_labels, "no answers yet"), (seeds_only, "only a guess"), (all_unsure, "every answer is")],
)
@pytest.mark.parametrize(("make", "metric"), [(binary_pool, "f1"), (regression_pool, "rmse")])
def test_without_drawn_labels_it_gives_the_reason_and_no_interval(
    write, prepare, reason, make, metric
):
    pool, truth = make(100)
    prepare(study := new_study(pool, metric=metric), truth)
    html = write(study, by="prediction", margin=0.1)
    assert reason in text(html)
    assert not re.search(r"\d to \d|<img", text(html, "metrics"))
    assert not re.search('"(confusion|classes|slices|thresholds|convergence)"', html)


@pytest.mark.parametrize("n", [1, 5])
def test_a_fully_labeled_pool_of_one_class_is_exact(write, n):
    study = new_study(pa.table({"prediction": ["a"] * n}))
    study.tell(study.ask(n)["id"], ["a"] * n)
    words = text(write(study, at_least=0.5, by="prediction"))
    assert "The model is right on 100.0% of rows." in words
    assert not re.search("(?i)estimated|interval", words)


def test_a_hundred_classes(write):
    truth = np.arange(1000) % 100
    study = new_study(pa.table({"prediction": np.where(np.arange(1000) < 300, 7, truth)}))
    answer(study, truth, 150)
    html = write(study)
    assert "the 30 classes with most labels, of 100" in text(html, "classes")
    assert re.findall(r"taken for (\d+)", text(html)) == ["7"] * 15


def test_a_vouched_sample_is_an_assumption_and_no_naive_figure(write):
    pool, truth = multiclass_pool(200)
    (study := new_study(pool)).add_labels(range(50), truth[:50], random=True)
    words = text(write(study))
    assert "This rests on 50 labels." in words
    assert "brought as random are so" in words
    assert "Seed labels alone" not in words


def test_sighted_answers_are_flagged_and_rows_can_be_left_out(write):
    pool = pa.table({"id": ["secret-1", "secret-2"], "prediction": [0, 1], "text": ["secret"] * 2})
    study = new_study(pool, features=[])
    (first, _) = study.ask(2, blind=False)["id"].to_pylist()
    study.tell([first], [int(first == "secret-1")])
    assert "secret" in write(study)
    html = write(study, examples=0)
    assert "secret" not in html
    assert "in sight for 1 answer" in text(html)


@pytest.mark.parametrize(
    "options",
    [
        ("-o", "a.study"),
        ("-o", "no/r.html"),
        ("--by", "x"),
        ("--metric", "mse"),
        ("--examples", -1),
    ],
)
def test_bad_usage_writes_nothing(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    new_study(binary_pool(20)[0], "a.study").close()
    assert command("report", "a.study", *options) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["a.study"]
    fl.load_study("a.study").close()


def test_a_ceiling_is_for_the_opening_metric_alone(write):
    pool, truth = binary_pool()
    study = fl.create_study(None, pool, metric="log_loss", rng=0)
    answer(study, truth, 40)
    assert "Recall" in text(write(study, ceiling=40))


def test_a_long_name_may_wrap_at_its_underscores_but_not_in_a_command(write, tmp_path):
    pool, truth = binary_pool(50)
    name = "production_model_2026_october_final"
    study = new_study(pa.table({name: pool["prediction"]}), tmp_path / name, prediction=name)
    answer(study, truth, 20)
    html = write(study)
    assert f"“{name.replace('_', '_<wbr>')}”</h2>" in html
    assert name in re.search(r"<pre>[^<]*</pre>", html)[0]


def test_a_weighted_team_with_a_review_has_one_count_for_each_figure(write):
    pool, truth = binary_pool(200)
    pool = pool.select(["id", "prediction"]).append_column("views", pa.array(np.arange(200) + 1))
    study = new_study(pool, weight="views", overlap=1)
    ids = study.ask(20, labeler="Ada")["id"].to_numpy()
    study.tell(ids, ["?", *truth[ids[1:]].tolist()], labeler="Ada")
    study.tell(ids, [*truth[ids[:-1]], 1 - truth[ids[-1]]], labeler="Bo")
    study.ask(20, labeler="Cy", review=True)
    study.tell(ids, [*truth[ids[:-2]].tolist(), "?", "?"], review=True)
    html = write(study)
    assert "19 of the 20 shared rows" in text(html, "team")
    assert re.findall(r"\d+ of \d+", text(html, "team")) == ["17 of 17", "18 of 18"]
    assert "Shared" not in text(html, "team")
    for expected in ("Shared 20", "Reviewed 20", "Can't tell 2", "Cy gave 20 reviews."):
        assert expected in text(html, "labels")
    assert "Share of the pool" not in text(html)
    assert "rows" not in text(html, "metrics")
