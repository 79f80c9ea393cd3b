from math import inf, nan

import pytest

import fewlabels as fl
from fewlabels.reporting.wording import verdict_on_difference
from fewlabels.results import figures


@pytest.mark.parametrize(
    ("numbers", "percent", "expected"),
    [
        ((0.8123, 0.7712, 0.8481), False, ("0.812", "0.771 to 0.848")),
        ((0.9997, 0.97, 1.0), True, ("99.97%", "97.00% to 100.00%")),
        ((0.0002, 0.0, 0.007), True, ("0.02%", "0.00% to 0.70%")),
        ((12345.6, 11000, inf), False, ("12,346", "11,000 to inf")),
        ((2.1e-6, 1.5e-6, 3e-6), False, ("0.0000021", "0.0000015 to 0.0000030")),
        ((0.0, 0.0, 0.0), False, ("0.000", "exact")),
        ((0.5, nan, nan), False, ("0.500", "no interval")),
        ((nan, nan, nan), True, ("undefined", "no interval")),
    ],
)
def test_figures(numbers, percent, expected):
    assert figures(*numbers, percent) == expected


@pytest.mark.parametrize(
    ("low", "high", "direction", "verdict"),
    [
        (0.1, 0.2, 1, "Better"),
        (0.1, 0.2, -1, "Worse"),
        (-0.2, -0.1, 1, "Worse"),
        (-0.2, -0.1, 0, "Lower"),
        (-0.1, 0.3, 1, "No clear difference"),
        (0, 0, 1, "The same"),
        (nan, nan, 1, "Not measured yet"),
    ],
)
def test_a_difference_is_read_by_its_interval(low, high, direction, verdict):
    ends = {"value": (low + high) / 2, "low": low, "high": high, "std_error": 0.0}
    difference = fl.Estimate(metric="m", confidence_level=0.95, n_labels=9, **ends)
    assert verdict_on_difference(difference, direction) == verdict
