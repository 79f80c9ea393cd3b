import numpy as np
import pytest
from scipy.optimize import linprog, minimize

from fewlabels.methods.papers.feature_vector import FeatureVector
from fewlabels.methods.papers.stratified import partitions
from fewlabels.records import Features, Outputs


def problem(seed, n_partitions=9, n_strata=5):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet(np.ones(n_partitions))
    return p, rng.dirichlet(np.full(n_strata, 0.4), n_partitions), rng.random(n_strata)


@pytest.mark.parametrize("seed", range(3))
def test_eq_15_minimises_eq_16(seed):
    p, p_b_u, mean = problem(seed)

    def eq_16(log_q):
        q = np.exp(log_q) / (p @ np.exp(log_q))
        return p @ (p_b_u @ mean**2 / q)

    best = np.exp(minimize(eq_16, np.zeros(len(p)), tol=1e-10).x)
    assert partitions.weighting_chances(p, p_b_u, mean) == pytest.approx(best / (p @ best), 1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_eq_17_reaches_the_optimum_of_a_general_solver(seed):
    p, p_b_u, std = problem(seed)
    std[0] *= seed % 2  # a stratum that looks pure
    n_partitions, n_strata = p_b_u.shape
    g = np.tile(std / (p @ p_b_u @ std), n_partitions)
    own_q, gaps = np.repeat(np.eye(n_partitions), n_strata, axis=0), np.eye(p_b_u.size)
    solved = linprog(
        np.concatenate([np.zeros(n_partitions), (p[:, None] * p_b_u).ravel()]),
        A_ub=np.block([[own_q, -gaps], [-own_q, -gaps]]),
        b_ub=np.concatenate([g, -g]),
        A_eq=[np.concatenate([p, np.zeros(p_b_u.size)])],
        b_eq=[1],
    )
    q = partitions.selection_chances(p, p_b_u, std)
    assert p @ q == pytest.approx(1)
    assert partitions.selection_distance(p, p_b_u, std, q) == pytest.approx(solved.fun)


def test_eq_17_is_exact_when_the_partitions_are_the_strata():
    p, std = np.array([0.5, 0.3, 0.2]), np.array([0.0, 0.1, 0.5])
    assert partitions.selection_chances(p, np.eye(3), std) == pytest.approx(std / (p @ std))


def test_a_partition_that_both_equations_ignore_is_still_read():
    sizes = np.array([500_000, 500_000, 1, 0])
    p_b_u, zero_first = np.array([[1.0, 0], [0, 1], [0, 1], [0, 1]]), np.array([0, 0.5])
    counts = partitions.next_frame(sizes, p_b_u, zero_first, zero_first, 1000)
    assert counts.tolist() == [50, 950, 1, 0]


def test_strata_that_prefer_nothing_give_proportional_numbers():
    sizes, zeros = np.array([3000, 1000]), np.zeros(2)
    assert partitions.next_frame(sizes, np.eye(2), zeros, zeros, 100).tolist() == [75, 25]


def test_stratum_shares_are_refined_as_rows_are_read():
    rng = np.random.default_rng(0)
    p, p_b_u, _ = problem(0)
    errors = []
    for n in (10, 100, 1000):
        partition = np.repeat(np.arange(len(p)), n)
        stratum = np.concatenate([rng.choice(5, n, p=shares) for shares in p_b_u])
        shares = partitions.stratum_shares(partition, stratum, p, 5)
        assert shares.sum(axis=1) == pytest.approx(1)
        errors.append(np.abs(shares - p_b_u).mean())
    assert errors[0] > 2 * errors[1] > 4 * errors[2]


def test_planes_that_were_learned_on_fewer_features_give_the_same_strata():
    outputs = Outputs("m", np.arange(6.0))
    values = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32)
    old, new = (Features(values[:, :n], (), np.zeros(6, np.float32)) for n in (2, 3))
    vector, planes = FeatureVector(np.empty(0), np.zeros(3), np.ones(3)), np.arange(6.0)[None]
    assert np.allclose(vector.project(new, outputs, planes), vector.project(old, outputs, planes))
