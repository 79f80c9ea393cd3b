"""A peer on the same pools: PPI++ (Angelopoulos, Duchi and Zrnic 2023) from ppi-python."""

import importlib.util

import numpy as np

REPEATS = 200


def ppi_readings(measure, true_codes, budgets):
    """Value, low and high by repeat and budget, for an accuracy with a confidence to go by."""
    confidence = measure.outputs.confidence() if measure.name == "accuracy" else None
    if confidence is None or importlib.util.find_spec("ppi_py") is None:
        return None
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    right, rng = (measure.outputs.prediction == true_codes).astype(float), np.random.default_rng(0)

    def reading(budget):
        rows = rng.choice(len(right), budget, replace=False)
        data = right[rows], confidence[rows], np.delete(confidence, rows)
        return np.ravel([ppi_mean_pointestimate(*data), *ppi_mean_ci(*data, alpha=0.05)])

    return np.array([[reading(budget) for budget in budgets] for _ in range(REPEATS)])
