"""Sawade et al.'s formulas, and Eq. 4 and 5 of Katariya et al."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import multinomial

from fewlabels.methods.base import Task
from fewlabels.methods.papers.importance.sampler import ActiveF, Proposal, standard_error
from fewlabels.records import CERTAIN, Frame, Labels, Outputs, Tally
from tests.measures import bind

NO_LABELS = Labels(np.empty(0, int), np.empty(0), np.empty(0, bool))
F_MEASURES = [("precision", None, 1.0), ("f1", None, 0.5), ("fbeta", 2.0, 0.2), ("recall", None, 0)]


def design(method, measure):
    n_rows = len(measure.weight)
    frame = Frame.from_strata(np.full(n_rows, CERTAIN), np.empty(0, int))
    task = Task((measure.outputs,), measure.label_type, frame, (measure,), features=None)
    return method(floor=0).fit(task, NO_LABELS, None, np.random.default_rng(0)).weights


def binary_model(n_rows=12):
    chance = np.random.default_rng(0).uniform(0.05, 0.95, n_rows)
    outputs = Outputs("model", (chance > 0.5).astype(int), chance, "probability", 1)
    return outputs, np.stack([1 - chance, chance])


def numerical_optimum(w, loss, p):
    """The q with the least asymptotic variance of sum(v w l) / sum(v w); arrays are (y, x)."""
    risk = (p * w * loss).sum() / (p * w).sum()

    def variance(logits):
        return (p * (w * (loss - risk)) ** 2 / softmax(logits)).sum()

    found = minimize(variance, np.zeros(p.shape[1]), method="BFGS", options={"gtol": 1e-9})
    return softmax(found.x), risk


@pytest.mark.parametrize(("name", "beta", "alpha"), F_MEASURES)
def test_active_f_is_the_closed_form_and_the_numerical_optimum(name, beta, alpha):
    outputs, p = binary_model()
    f, y, c = outputs.prediction, np.arange(2)[:, None], p.max(0)
    optimum, g = numerical_optimum(alpha * f + (1 - alpha) * y, y == f, p)
    closed_form = np.where(
        f == 1,
        np.sqrt(c * (1 - g) ** 2 + alpha**2 * (1 - c) * g**2),
        (1 - alpha) * g * np.sqrt(1 - c),
    )
    q = design(ActiveF, bind(name, outputs, 2, positive=1, beta=beta))
    assert q == pytest.approx(closed_form / closed_form.sum(), abs=1e-9)
    assert q == pytest.approx(optimum, abs=1e-4)


@pytest.mark.parametrize("name", ["accuracy", "f1"])
def test_proposal_is_the_closed_form_and_the_numerical_optimum(name):
    outputs, p = binary_model()
    optimum, r = numerical_optimum(np.ones_like(p), np.arange(2)[:, None] != outputs.prediction, p)
    closed_form = np.sqrt((1 - 2 * r) * (1 - p.max(0)) + r**2)
    q = design(Proposal, bind(name, outputs, 2, positive=1))
    assert q == pytest.approx(closed_form / closed_form.sum(), abs=1e-9)
    assert q == pytest.approx(optimum, abs=1e-4)


def test_eq_5_holds_for_any_loss():
    outputs, p = binary_model()
    optimum, _ = numerical_optimum(np.ones_like(p), -np.log(p), p)
    assert design(Proposal, bind("log_loss", outputs, 2)) == pytest.approx(optimum, abs=1e-4)


@pytest.mark.parametrize("n_classes", [4, 14])
def test_one_class_against_the_rest(n_classes):
    p = np.random.default_rng(1).dirichlet(np.full(n_classes, 0.4), 25).T
    outputs = Outputs("model", p.argmax(0), proba=p)
    positive = int(outputs.prediction[0])
    f, y = outputs.prediction == positive, np.arange(n_classes)[:, None] == positive
    measure = bind("f1", outputs, n_classes, positive=positive)
    for method, w in ((ActiveF, 0.5 * f + 0.5 * y), (Proposal, np.ones_like(p))):
        assert design(method, measure) == pytest.approx(
            numerical_optimum(w, y == f, p)[0], abs=3e-4
        )


def test_lemma_1_the_bias_shrinks_as_one_over_n():
    # Two true positives, a false positive and a false negative, drawn with replacement.
    measure = bind("f1", Outputs("model", np.array([1, 1, 1, 0])), 2, positive=1)
    cells = np.stack(
        [
            measure.totals(Tally.of(np.array([row]), np.array([y])))
            for row, y in enumerate([1, 1, 0, 1])
        ]
    )
    q = np.array([0.1, 0.2, 0.3, 0.4])
    scaled_bias = []
    for n in (10, 20, 40):
        counts = np.indices((n + 1,) * 3).reshape(3, -1).T
        counts = np.column_stack([counts, n - counts.sum(1)])[counts.sum(1) <= n]
        expected = multinomial(n, q).pmf(counts) @ measure.formula((counts / q) @ cells)
        scaled_bias.append(n * (expected - 2 / 3))
    # The first term of the expansion: -Cov(v w (l - G), v w) / E[v w]**2.
    w, loss = np.array([1, 1, 0.5, 0.5]), np.array([1, 1, 0, 0])
    limit = -(w**2 * (loss - 2 / 3) / q).sum() / w.sum() ** 2
    gaps = np.abs(np.array(scaled_bias) / limit - 1)
    assert gaps[2] < gaps[1] < gaps[0] < 0.3
    assert gaps[2] < 0.05


def test_the_standard_error_is_the_formula_and_matches_the_spread_of_estimates():
    outputs, p = binary_model(200)
    rng = np.random.default_rng(2)
    f, y = outputs.prediction, (rng.random(200) < p[1]).astype(float)
    measure = bind("f1", outputs, 2, positive=1)
    q, estimates, errors = design(ActiveF, measure), [], []
    for rows in rng.choice(200, size=(1500, 300), p=q):
        drawn = Tally.of(rows, y[rows], 1 / q[rows])
        estimates.append(measure.value(measure.totals(drawn)))
        errors.append(standard_error(measure, drawn, measure.totals(drawn)))
    vw, loss = ((f + y) / 2 / q)[rows], (f == y)[rows]
    assert estimates[-1] == pytest.approx((vw * loss).sum() / vw.sum())
    assert errors[-1] == pytest.approx(
        np.sqrt((vw**2 * (loss - estimates[-1]) ** 2).sum()) / vw.sum()
    )
    assert np.mean(errors) == pytest.approx(np.std(estimates), rel=0.06)


# Precision, recall and "F_0.5" of each class in Tables 1 and 2 of Sawade et al.'s appendix.
REUTERS = """.976 .942 .972 .937 .872 .851 .886 .972 1.00 .954
             .980 .966 .879 .940 .861 .843 .820 .921 .900 .911
             .978 .954 .923 .938 .867 .847 .850 .946 .947 .932"""
DIGITS = """.966 .955 .937 .885 .930 .932 .951 .972 .744 .849
            .978 .844 .918 .920 .937 .840 .962 .810 .926 .940
            .972 .896 .927 .902 .933 .884 .956 .883 .825 .891"""


@pytest.mark.parametrize("table", [REUTERS, DIGITS], ids=["table 1", "table 2"])
def test_the_appendix_f_half_is_our_f1(table):
    outputs, misfit = Outputs("model", np.array([1, 1, 0])), []
    for precision, recall, printed in np.array(table.split(), float).reshape(3, -1).T:
        mass = np.array([1, 1 / precision - 1, 1 / recall - 1])
        tally = Tally.of(np.arange(3), np.array([1, 0, 1]), mass)
        f1, f_half = (bind(name, outputs, 2, positive=1, beta=0.5) for name in ("f1", "fbeta"))
        assert f1.value(f1.totals(tally)) == pytest.approx(printed, abs=0.002)
        misfit.append(abs(f_half.value(f_half.totals(tally)) - printed))
    assert max(misfit) > 0.02


@pytest.mark.parametrize("method", ["proposal", "active-f"])
def test_a_study_publishes_eq_4_with_its_standard_error(method, make_pool):
    pool = make_pool()
    study = pool.study(method, metric="f1")
    pool.label(study, 1, 80)
    draws = study.export()
    rows, v = draws["id"].to_numpy(), 1 / draws["probability"].to_numpy()
    vw = v * (pool.table["prediction"].to_numpy() + pool.truth)[rows] / 2
    g = vw @ pool.right[rows] / vw.sum()
    result = study.estimate(estimator="published")
    assert result.value == pytest.approx(g)
    assert result.std_error == pytest.approx(
        np.hypot.reduce(vw * (pool.right[rows] - g)) / vw.sum()
    )


def test_eq_4_allows_for_a_pool_that_runs_out(make_pool):
    pool = make_pool(200)
    values = []
    for rng in range(12):
        study = pool.study("proposal", rng=rng)
        pool.label(study, 6, 25)
        values.append(study.estimate(estimator="published").value)
    # Plain weights of 1/q are off by 0.04 here, as the doubtful rows are all gone early.
    assert np.mean(values) == pytest.approx(pool.right.mean(), abs=0.01)
