import numpy as np

import fewlabels as fl
from fewlabels.inference.judged_rows import phase_of, with_best_share
from fewlabels.records import Beliefs
from fewlabels.snapshot.quantity import Quantity, measure_of
from fewlabels.study.study import snapshot_of


def test_rounds_rest_on_judged_rows_only_for_what_the_verdicts_add():
    """Here the beliefs tell a stratum's rows apart well, without any verdict."""
    rng, n_rows = np.random.default_rng(0), 20_000
    study = fl.create_study(None, {"prediction": np.sign(np.arange(n_rows))}, rng=0)
    measure, d = measure_of(snapshot_of(study), Quantity()), np.ones(n_rows)
    chance, asked = np.where(rng.random(n_rows) < 0.1, 0.5, 0.001), rng.random(n_rows) < 0.2

    def beliefs(of_one):
        return Beliefs(np.array([[0], [1]]), np.array([1 - of_one, of_one]))

    phase = phase_of(0.2 * d, asked, d, 0 * d, beliefs(chance))
    verdicts = np.where(asked, np.where(rng.random(n_rows) < chance, 0.999, 0.001), chance)
    shares = [
        with_best_share(phase, [measure], beliefs(x), d, 200).share for x in (chance, verdicts)
    ]
    assert shares == [0, 0.95]
