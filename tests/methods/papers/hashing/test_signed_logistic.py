"""Katariya et al., section IV."""

import itertools

import numpy as np
import pytest

from fewlabels.methods.papers.hashing import signed_logistic
from fewlabels.methods.papers.hashing.codes import code_of, hamming_smoothing, stratification_error
from fewlabels.methods.papers.linear_fit import logistic_loss
from fewlabels.methods.papers.stratified.stratum_means import Cells


def strata(x, planes):
    return code_of(x @ planes[:, :-1].T + planes[:, -1] > 0)


def unexplained(x, values, planes):
    return stratification_error(values, strata(x, planes)) / (len(values) * values.var())


def test_eq_8_sums_over_unordered_pairs():
    values = np.random.default_rng(0).normal(size=12)
    groups = np.arange(12) % 3
    by_pairs = sum(
        (a - b) ** 2 / 4
        for group in range(3)
        for a, b in itertools.combinations(values[groups == group], 2)
    )
    assert stratification_error(values, groups) == pytest.approx(by_pairs)
    one_in_four = np.array([1.0, 0, 0, 0])
    assert stratification_error(one_in_four, np.zeros(4, int)) == 4 * 0.25 * 0.75


def test_theorem_4_1_on_random_cases():
    rng = np.random.default_rng(0)
    for _ in range(500):
        n = rng.integers(1, 40)
        projected = rng.normal(size=n) * 10 ** rng.uniform(-3, 2)
        values = (rng.normal(size=n) < rng.normal() + rng.normal() * projected).astype(float)
        sides = (projected > 0).astype(int)
        bounds = [logistic_loss(sign * (2 * values - 1), projected)[0].sum() for sign in (1, -1)]
        mistakes = [(sides != values).sum(), (sides == values).sum()]
        assert mistakes[0] <= bounds[0]
        assert mistakes[1] <= bounds[1]
        assert stratification_error(values, sides) <= min(bounds)


@pytest.mark.parametrize("binary", [True, False])
def test_the_inner_objective_of_algorithm_2_never_rises(binary):
    rng = np.random.default_rng(1)
    n_falls = 0
    for _ in range(30):
        x, groups = rng.normal(size=(300, 4)), rng.integers(8, size=300)
        values = (x * rng.normal(size=(8, 4))[groups]).sum(1) + rng.normal(size=8)[groups]
        values = (values > 0).astype(float) if binary else values
        steps = signed_logistic.sign_flipping_steps(x, values, groups, rng.normal(size=5))
        changes = np.diff([objective for _, objective in steps])
        assert (changes <= 1e-9).all()
        n_falls += (changes < -1e-3).sum()
    assert n_falls >= 30


def test_each_group_chooses_the_side_that_it_calls_positive():
    rng = np.random.default_rng(2)
    x, groups = rng.normal(size=(900, 3)), np.arange(900) % 2
    values = ((x[:, 0] > 0) == groups).astype(float)
    *_, (plane, _) = signed_logistic.sign_flipping_steps(x, values, groups, np.zeros(4))
    assert abs(plane[0]) > 10 * np.abs(plane[1:]).max()


def test_boosting_weights_balance_each_group_and_leave_a_pure_one_alone():
    values = np.array([0, 1, 1, 1, 1, 0, 0, 1, 1.0])
    groups = np.array([0, 0, 0, 0, 1, 1, 1, 2, 2])
    assert signed_logistic.boosting_weights(values, groups).tolist() == [3, 1, 1, 1, 2, 1, 1, 1, 1]


def test_eq_7_worked_by_hand():
    # Strata 00, 01, 10 and 11 have 3 of 4, 1 of 2, 0 of 2 and no labels right.
    stratum, right = np.array([0, 0, 0, 0, 1, 1, 2, 2]), np.array([1, 1, 1, 0, 1, 0, 0, 0.0])
    cells, rows = Cells(stratum, np.zeros(8, int), hamming_smoothing(2, 5, 0.1)), np.arange(8)
    means = [
        (3 + 0.5 * (1 + 0)) / (4 + 0.5 * (2 + 2)),
        (1 + 0.5 * 3 + 0.05 * 0) / (2 + 0.5 * 4 + 0.05 * 2),
        (0 + 0.5 * 3 + 0.05 * 1) / (2 + 0.5 * 4 + 0.05 * 2),
        (0.5 * (1 + 0) + 0.05 * 3) / (0.5 * (2 + 2) + 0.05 * 4),
    ]
    assert (cells.smoothed_sums(rows, right) / cells.smoothed_sums(rows))[0] == pytest.approx(means)


def opposite_corners(x):
    return x[:, 0] * x[:, 1] > 0


def both_tails(x):
    return np.abs(x[:, 0]) > 1


def clusters(rng, centres):
    x = rng.normal(size=(4000, 5))
    x[:, :2] = rng.choice(centres, size=(4000, 2)) + 0.15 * x[:, :2]
    return x


# With no gap between the regions, the algorithm stops at a local minimum near their borders.
@pytest.mark.parametrize(
    ("rows", "is_wrong", "left_over"),
    [
        (lambda rng: clusters(rng, [-1, 1]), opposite_corners, 0.02),
        (lambda rng: clusters(rng, [-1.5, -0.5, 0.5, 1.5]), both_tails, 0.1),
        (lambda rng: rng.normal(size=(4000, 5)), opposite_corners, 0.5),
        (lambda rng: rng.normal(size=(4000, 5)), both_tails, 0.4),
    ],
)
def test_recovers_planted_errors_that_no_single_hyperplane_separates(rows, is_wrong, left_over):
    from_one, from_four = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rows(rng)
        values = 1.0 - is_wrong(x)
        for bits, results in ((1, from_one), (4, from_four)):
            planes = signed_logistic.learn(x[:2000], values[:2000], bits, rng)
            results.append(unexplained(x[2000:], values[2000:], planes))
    assert min(from_one) > 0.55
    assert np.mean(from_four) < left_over


def test_real_valued_accuracies_are_stratified_by_least_squares():
    rng = np.random.default_rng(3)
    x = clusters(rng, [-1, 1])
    losses = 3.0 * opposite_corners(x) + 1.5 * (x[:, 1] > 0) + 0.2 * rng.random(4000)
    planes = signed_logistic.learn(x[:2000], losses[:2000], 3, rng)
    assert unexplained(x[2000:], losses[2000:], planes) < 0.02
