import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import fewlabels as fl
from tests.metrics.test_scores import changed, labeled
from tests.pools import binary_pool, multiclass_pool


def test_a_census_has_scikit_learns_calibration_curve():
    pool, truth = binary_pool(300)
    pool = changed(pool, lambda score: score.round(1))  # so that scores fall on the bins' edges
    table = labeled(pool, truth)[0].calibration(bins=5)
    observed, predicted = calibration_curve(truth, pool["score"], n_bins=5)
    assert table["observed"].to_pylist() == pytest.approx(observed)
    assert table["predicted"].to_pylist() == pytest.approx(predicted)
    assert table["low"].equals(table["high"])


def test_with_no_positive_class_it_is_of_the_confidence():
    pool, truth = multiclass_pool(300)
    study, _ = labeled(pool, truth)
    confidence = np.max([pool[f"proba_{name}"] for name in np.unique(truth)], axis=0)
    expected, _ = calibration_curve(truth == pool["prediction"].to_numpy(), confidence, n_bins=10)
    assert study.calibration()["observed"].to_pylist() == pytest.approx(expected)
    expected, _ = calibration_curve(truth == "cat", pool["proba_cat"], n_bins=10)
    assert study.calibration(pos_label="cat")["observed"].to_pylist() == pytest.approx(expected)


def test_an_overconfident_model_is_shown_up_and_a_margin_refused():
    pool, truth = binary_pool()
    bold = changed(pool, lambda score: score**6 / (score**6 + (1 - score) ** 6))
    study, _ = labeled(bold, truth, 600)
    first, *_, last = study.calibration().to_pylist()
    assert first["predicted"] < first["low"] < last["high"] < last["predicted"]
    assert fl.plot(study, kind="calibration").axes[0].lines[1].get_ydata()[0] == first["observed"]
    margins, _ = labeled(changed(pool, lambda score: 9 * score - 4.5), truth, 10)
    with pytest.raises(fl.FewlabelsError, match="For a margin"):
        margins.calibration()


@pytest.mark.parametrize("weighted", [False, True])
def test_a_censuss_curves_are_scikit_learns(weighted):
    pool, truth = binary_pool(300)
    pool = changed(pool, lambda score: score.round(2))
    (study, weight), score = labeled(pool, truth, weighted=weighted), pool["score"]
    table = study.curves()
    rate, recall, cuts = sk.roc_curve(truth, score, sample_weight=weight, drop_intermediate=False)
    at = np.isin(cuts, table["threshold"])
    assert table["false_positive_rate"].to_pylist() == pytest.approx(rate[at][::-1])
    assert table["recall"].to_pylist() == pytest.approx(recall[at][::-1])
    precision, _, cuts = sk.precision_recall_curve(truth, score, sample_weight=weight)
    at = np.isin(cuts, table["threshold"])
    assert table["precision"].to_pylist() == pytest.approx(precision[:-1][at])


def test_the_curves_have_bands():
    study, _ = labeled(*binary_pool(), 200)
    [row] = study.curves([0.5]).to_pylist()
    own = study.estimate("specificity")
    ends = row["false_positive_rate_low"], row["false_positive_rate_high"]
    assert ends == pytest.approx((1 - own.high, 1 - own.low))
    assert [len(ax.patches) for ax in fl.plot(study, kind="curves").axes] == [1, 1]
