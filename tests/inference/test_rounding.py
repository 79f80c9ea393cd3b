"""An interval must not hang on the last bit of a sum."""

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from fewlabels.inference.uncertainty import assess
from fewlabels.snapshot.quantity import Quantity, measure_of
from fewlabels.study.study import snapshot_of
from tests.pools import answer


@pytest.mark.parametrize("factor", [1 + 2e-16, 1 - 2e-16])
def test_residuals_that_are_only_rounding_move_no_total(factor):
    truth = np.arange(400) % 2
    pool = pa.table({"id": np.arange(400), "prediction": truth})
    answer(study := fl.create_study(None, pool, features=[], method="random", rng=0), truth, 25)
    snapshot = snapshot_of(study)
    measure = measure_of(snapshot, Quantity("accuracy"))
    totals = measure.sum(snapshot.evidence.tallies)
    exact, rounded = (assess(snapshot.evidence, measure, totals * [1, x]) for x in (1, factor))
    np.testing.assert_allclose(rounded.moves(1.96), exact.moves(1.96), atol=1e-9)
