import numpy as np
import pytest
from matplotlib.figure import Figure

import fewlabels as fl
from fewlabels.analysis.convergence import convergence
from fewlabels.reporting.drawing import plot_curves, plot_thresholds
from fewlabels.snapshot.quantity import Quantity
from tests.pools import answer, binary_pool, regression_pool

POOL, TRUTH = binary_pool(800)


@pytest.fixture
def study():
    return fl.create_study(None, POOL, method="random", rng=0)


def points(study):
    return dict(convergence(study._file.snapshot(), Quantity()))


def test_each_point_is_what_the_study_said_at_the_time():
    study, said = fl.create_study(None, POOL, method="score-bins", rng=0), {}
    study.add_labels(range(10), TRUTH[:10])
    for count in range(1, 71):
        (id_,) = answer(study, TRUTH, 1)
        said[count] = study.estimate()
    study.tell([id_], [1 - TRUTH[id_]])
    said[70], found = study.estimate(), points(study)
    assert len(found) == 20
    for count, point in found.items():
        expected = said[count]
        assert (point.value, point.low, point.high) == pytest.approx(
            (expected.value, expected.low, expected.high)
        )


def test_a_batch_told_in_order_of_correctness_gives_no_point_within_it(study):
    is_right = POOL["prediction"].to_numpy() == TRUTH
    for _ in range(2):
        ids = sorted(study.ask(100)["id"].to_pylist(), key=lambda id_: is_right[id_])
        study.tell(ids, TRUTH[ids])
    assert min(points(study)) >= 95
    assert not any(110 < count < 190 for count in points(study))


def test_a_vouched_sample_is_one_point(study):
    study.add_labels(range(60), TRUTH[:60], random=True)
    first = study.estimate()
    answer(study, TRUTH, 40)
    found = points(study)
    assert (min(found), max(found), found[60]) == (60, 100, first)


def test_plot_ends_at_the_estimate_and_shows_in_a_notebook(study):
    answer(study, TRUTH, 80)
    figure, result = fl.plot(study, "recall"), study.estimate("recall")
    assert figure.axes[0].lines[0].get_xydata()[-1].tolist() == [80, result.value]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_plot_on_ones_own_axes_with_nothing_to_show(study):
    figure = Figure()
    assert fl.plot(study, ax=figure.add_subplot()) is figure
    assert figure.axes[0].texts[0].get_text() == "No drawn row has an answer yet."


def test_threshold_lines_are_the_tables_columns(study):
    answer(study, TRUTH, 80)
    table = study.thresholds([0.2, 0.5, 1.0])
    lines = plot_thresholds(table).axes[0].lines
    assert [line.get_label() for line in lines] == ["precision", "recall", "f1"]
    for line in lines:
        np.testing.assert_array_equal(line.get_ydata(), table[line.get_label()])


def test_every_table_and_plot_carries_the_notes_of_its_estimates(study):
    ids = study.ask(120)["id"].to_pylist()[::2]
    study.tell(ids, TRUTH[ids], labeler="Ada")
    study.tell(ids[:9], 1 - TRUTH[ids[:9]], labeler="Bo")
    tables = study.confusion_matrix(), study.thresholds(), study.curves(), study.calibration()
    figures = [fl.plot(study, kind=kind) for kind in ("convergence", "curves", "calibration")]
    texts = [" ".join(table["note"].to_pylist()) for table in tables]
    texts += [figure.get_supxlabel() for figure in (*figures, plot_thresholds(tables[1]))]
    for text in texts:
        assert "left blank" in text
        assert "overruled" in text


def test_a_plot_says_what_its_interval_assumes():
    pool, truth = regression_pool(300)
    answer(study := fl.create_study(None, pool, metric="mae", rng=0), truth, 40)
    ax = fl.plot(study, ax=Figure().add_subplot()).axes[0]
    assert "Assumes that no unlabeled row" in ax.texts[0].get_text()


def test_a_roc_curve_never_turns_back(study):
    answer(study, TRUTH, 60)
    table = study.curves([0.2, 0.4, 0.6]).drop_columns("recall")
    figure = plot_curves(table.append_column("recall", [[0.8, 0.9, 0.5]]))
    assert figure.axes[0].lines[1].get_ydata() == pytest.approx([0.85, 0.85, 0.5, 0])
