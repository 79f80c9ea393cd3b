"""The two pairwise learners, and the pairs that they see."""

import numpy as np
import pytest

from fewlabels.methods.papers.hashing import reconstruction, sequential_projection
from fewlabels.methods.papers.hashing.codes import code_of, sample_pairs, stratification_error


def test_few_rows_give_every_pair_once():
    first, second, distance = sample_pairs(np.array([1.0, 1, 0]), np.random.default_rng(0))
    assert list(zip(first, second, distance, strict=True)) == [(0, 1, 0), (0, 2, 1), (1, 2, 1)]


def test_pairs_grow_only_with_the_rows():
    values = np.arange(100_000.0) % 2
    first, second, distance = sample_pairs(values, np.random.default_rng(0))
    assert len(first) == 1_000_000
    assert (first != second).all()
    assert distance.mean() == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("learner", [sequential_projection, reconstruction])
@pytest.mark.parametrize("noise", [0.0, 0.1], ids=["binary", "real"])
def test_finds_the_direction_of_the_errors(learner, noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2200, 6)).astype(np.float32)
    values = (x[:, 2] - x[:, 4] > 0) + noise * rng.random(2200)
    planes = learner.learn(x[:200], values[:200], 2, rng)
    strata = code_of(x[200:] @ planes[:, :-1].T + planes[:, -1] > 0)
    assert stratification_error(values[200:], strata) < 0.3 * 2000 * values.var()


def test_the_line_search_of_bre_matches_brute_force():
    rng = np.random.default_rng(1)
    for _ in range(50):
        pairs = sample_pairs(rng.normal(size=12), rng)
        projected, kernel = rng.normal(size=(2, 12))
        projected[-1], kernel[-1] = projected[0], kernel[0]  # equal rows cannot be parted
        cost = rng.normal(size=len(pairs.first))
        crossings = np.unique(-projected / kernel)
        moves = [*(crossings[:-1] + crossings[1:]) / 2, crossings[-1] + 1]
        moves.append(reconstruction.best_move(projected, kernel, pairs, cost))
        sides = projected + np.array(moves)[:, None] * kernel > 0
        totals = (sides[:, pairs.first] != sides[:, pairs.second]) @ cost
        assert totals[-1] == pytest.approx(totals.min())
