"""The peers' savings for the table of benchmarks/run_judge.py, with as many verdicts and labels.

    python -m benchmarks.run_judge_peers POOLS [--repeats 500]

It needs ppi-python, and glide-py on Python 3.12 or newer, but not fewlabels. Both get verdicts on
uniformly drawn rows, and as their proxy the chance that the model is right by the verdict. GLIDE's
sampler needs each proxy's error: it gets the true one for ten bands of the proxy, at no cost in
labels, and the price at which it buys the same mix.
"""

import argparse
import importlib.util
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy import optimize

from benchmarks.runs_file import percent, print_table

LABELS, Z = 300, 1.959964


def read(folder, name):
    """Whether the model is right on each row, and the judge's chance of that."""
    pool, truth = (pq.read_table(folder / name / f"{one}.parquet") for one in ("pool", "truth"))
    if name == "models_pacs":
        prediction, verdict, sure = pool["resnet18_8"], pool["resnet18_4"], 1.0
    else:
        judge = pq.read_table(folder / name / "judge.parquet")
        prediction, verdict, sure = pool["prediction"], judge["verdict"], judge["confidence"]
    prediction, sure = prediction.to_numpy(), np.asarray(sure, float)
    right = (prediction == truth["label"].to_numpy()).astype(float)
    return right, np.where(prediction == verdict.to_numpy(), sure, 1 - sure)


def ppi(right, proxy, n_verdicts):
    from ppi_py import ppi_mean_ci

    def play(rng):
        labeled, others = np.split(rng.permutation(len(right))[:n_verdicts], [LABELS])
        return np.ravel(ppi_mean_ci(right[labeled], proxy[labeled], proxy[others], alpha=0.05))

    return play


def glide(right, proxy, n_verdicts):
    from glide.estimators import ASIMeanEstimator
    from glide.samplers import CostOptimalSampler

    band = np.searchsorted(np.unique(np.quantile(proxy, np.arange(1, 10) / 10)), proxy)
    band = np.unique(band, return_inverse=True)[1]
    errors = np.sqrt(np.bincount(band, (right - proxy) ** 2) / np.bincount(band))[band]
    sampler = CostOptimalSampler().fit(right)

    def share_labeled(log_price):
        chances, _ = sampler.sample(errors, 1.0, np.exp(log_price), 1e12, random_seed=0)
        return chances.mean() - LABELS / n_verdicts

    price = float(np.exp(optimize.brentq(share_labeled, -15, 3, xtol=1e-3)))

    def play(rng):
        rows, seed = rng.permutation(len(right))[:n_verdicts], int(rng.integers(2**31))
        chances, chosen = sampler.sample(errors[rows], 1.0, price, 1e12, random_seed=seed)
        labels = np.where(chosen == 1, right[rows], np.nan)
        interval = ASIMeanEstimator().estimate(labels, proxy[rows], chances).confidence_interval
        return interval.lower_bound, interval.upper_bound

    return play


def saving(right, width):
    """The labels that Wilson's interval needs for this width, over `LABELS`."""
    counts = np.geomspace(1, len(right), 4000)
    wilson = Z**2 * np.maximum(1 / counts - 1 / len(right), 0)
    widths = np.sqrt(4 * right.var() * wilson + wilson**2) / (1 + wilson)
    return np.interp(-width, -widths, counts) / LABELS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--repeats", type=int, default=500)
    options, rows = parser.parse_args(), []
    peers = {"PPI++": ppi} | ({"GLIDE": glide} if importlib.util.find_spec("glide") else {})
    for name in ("models_pacs", "sentiment_rule"):
        right, proxy = read(options.pools, name)
        for n_verdicts in (2000, len(right)):
            for peer, prepare in peers.items():
                play, rng = prepare(right, proxy, n_verdicts), np.random.default_rng(0)
                low, high = np.transpose([play(rng) for _ in range(options.repeats)])
                width, error = np.mean(high - low), np.std(high - low) / len(low) ** 0.5
                found = saving(right, width)
                figure = f"{found:.2f} ± {saving(right, width - error) - found:.2f}"
                covers = (low <= right.mean()) & (right.mean() <= high)
                rows.append([name, n_verdicts, peer, figure, percent(covers)])
    print_table(["Pool", "Verdicts", "Peer", "Saving", "Coverage"], rows)


if __name__ == "__main__":
    main()
