"""The value, coverage and mean width of each method on each kind of label.

No drawn row is pinned, so a method may change as long as it does as well. To print the widths:
python -m tests.test_baselines
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from scipy.stats import binom

import fewlabels as fl
from fewlabels.methods.registry import METHODS
from tests import list_pools, pools
from tests.intervals import width

N_ROWS, BATCHES = 500, (40, 40)
N_STUDIES = {"auto": 12, "random": 12}  # and 8 for a method from the papers
STRATIFIED = ("slogistic", "seqproj", "bre", "score-bins")


class Kind(NamedTuple):
    make_pool: Callable
    options: dict
    value: float
    widths: dict[str, float]


KINDS = {
    "two classes": Kind(
        pools.binary_pool,
        {"metric": "f1"},
        0.687151,
        {
            "auto": 0.172,
            "random": 0.246,
            "slogistic": 0.211,
            "seqproj": 0.216,
            "bre": 0.222,
            "score-bins": 0.189,
            "proposal": 0.203,
            "active-f": 0.181,
        },
    ),
    "four classes": Kind(
        pools.multiclass_pool,
        {"metric": "accuracy"},
        0.764,
        {
            "auto": 0.159,
            "random": 0.165,
            "slogistic": 0.172,
            "seqproj": 0.169,
            "bre": 0.177,
            "score-bins": 0.158,
            "proposal": 0.146,
            "active-f": 0.157,
        },
    ),
    "numbers": Kind(
        pools.regression_pool,
        {"metric": "mae"},
        2.631847,
        {
            "auto": 0.953,
            "random": 1.14,
            "slogistic": 1.05,
            "seqproj": 1.2,
            "bre": 1.11,
            "score-bins": 1.11,
            "proposal": 2.58,
            "active-f": 2.54,
        },
    ),
    "judged": Kind(
        pools.judged_pool,
        {"judge": "verdict", "pos_label": "pass"},
        0.6,
        {"auto": 0.159, "random": 0.192},
    ),
    "ratings": Kind(
        pools.rated_pool,
        {"judge": ["harsh", "fair"], "scale": (1, 5)},
        3.654,
        {"auto": 0.225, "random": 0.407},
    ),
    "pairs": Kind(
        pools.paired_pool,
        {"judge": "winner", "pair": ("left", "right")},
        0.593,
        {"auto": 0.134, "random": 0.17},
    ),
    "tags": Kind(
        list_pools.tag_pool, {"metric": "micro_f1"}, 0.608295, {"auto": 0.135, "random": 0.175}
    ),
    "spans": Kind(
        list_pools.span_pool, {"metric": "micro_f1"}, 0.661236, {"auto": 0.127, "random": 0.155}
    ),
    "groups": Kind(
        list_pools.search_pool,
        {"group": "query_id", "rank": "rank", "scale": (0, 2)},
        0.611688,
        {"auto": 0.145, "random": 0.175},
    ),
    "texts": Kind(
        pools.transcript_pool,
        {"label_type": "text", "prediction": ["prediction", "better"], "show": []},
        0.239576,
        {"auto": 0.0816, "random": 0.113},
    ),
}


def estimate(kind, pool, truth, method, rng, batches=BATCHES):
    own = {"bits": 2, "refit_every": 40} if method in STRATIFIED else None
    study = fl.create_study(None, pool, method=method, method_options=own, rng=rng, **kind.options)
    for n in batches:
        list_pools.label(study, truth, n)
    return study.estimate()


def estimates(kind, pool, truth, method):
    first = 100 * list(METHODS).index(method)  # or methods would share their luck
    rngs = range(first, first + N_STUDIES.get(method, 8))
    return [estimate(kind, pool, truth, method, rng) for rng in rngs]


@pytest.mark.parametrize("name", KINDS)
def test_every_method_does_as_well_as_it_did(name):
    kind = KINDS[name]
    pool, truth = kind.make_pool(N_ROWS)
    census = estimate(kind, pool, truth, "random", 0, [N_ROWS])
    assert census.low == census.high == pytest.approx(kind.value, abs=1e-6)

    found = {method: estimates(kind, pool, truth, method) for method in kind.widths}
    # Other draws move a mean width by a few percent. One far below must be shown to cover first.
    ratios = {method: width(*found[method]) / kind.widths[method] for method in found}
    assert {method: ratio for method, ratio in ratios.items() if not 0.8 < ratio < 1.15} == {}
    every = [one for some in found.values() for one in some]
    misses = sum(not one.low <= kind.value <= one.high for one in every)
    assert misses <= binom.isf(0.002, len(every), 0.05)


def test_every_method_has_a_baseline():
    assert {method for kind in KINDS.values() for method in kind.widths} == set(METHODS)


if __name__ == "__main__":
    for name, kind in KINDS.items():
        made = kind.make_pool(N_ROWS)
        widths = {m: float(f"{width(*estimates(kind, *made, m)):.3g}") for m in kind.widths}
        print(name, np.round(estimate(kind, *made, "random", 0, [N_ROWS]).value, 6), widths)
