import json

import pytest

from tests.recorded.scenarios import RECORD, SCENARIOS, flat

RECORDED = json.loads(RECORD.read_text())


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_study_draws_and_estimates_as_recorded(name):
    # Processors round the fits' 32-bit sums differently, which moves the figures a little.
    assert flat(SCENARIOS[name]()) == [
        pytest.approx(leaf, rel=2e-3, abs=1e-5) if isinstance(leaf, float) else leaf
        for leaf in RECORDED[name]
    ]
