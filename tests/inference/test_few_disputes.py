"""Two models that differ on few rows, of which the sample has a handful or none."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import accuracy_score, f1_score, recall_score

import fewlabels as fl
from tests.intervals import assert_cover
from tests.pools import answer, binary_pool

POOL, TRUTH = binary_pool(800)
FIRST = POOL["prediction"].to_numpy()
SECOND = np.where(np.abs(POOL["score"].to_numpy() - 0.5) < 0.07, 1 - FIRST, FIRST)
POOL = POOL.append_column("second", pa.array(SECOND))
SCORES = {"accuracy": accuracy_score, "f1": f1_score, "recall": recall_score}


@pytest.mark.parametrize(
    ("method", "n_labels", "widths"),
    [("random", 25, (0.32, 0.56, 0.88)), ("auto", 40, (0.19, 0.27, 0.26))],
)
def test_differences_hold_and_the_worse_model_is_not_surely_first(method, n_labels, widths):
    options = {"prediction": ["prediction", "second"], "features": [], "method": method}
    studies = [fl.create_study(None, POOL, rng=rng, **options) for rng in range(30)]
    for study in studies:
        answer(study, TRUTH, n_labels)
    for (name, score), widest in zip(SCORES.items(), widths, strict=True):
        true = score(TRUTH, SECOND) - score(TRUTH, FIRST)
        assert_cover(true, *(one.compare(name) for one in studies), misses=4, widest=widest)
    assert accuracy_score(TRUTH, SECOND) < accuracy_score(TRUTH, FIRST)
    leaders = [one.leaderboard().to_pylist()[0] for one in studies]
    assert sum(one["name"] == "second" and one["worst_rank"] == 1 for one in leaders) <= 1
