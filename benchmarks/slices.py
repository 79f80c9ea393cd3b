"""Slices and each class's recall, in studies aimed at accuracy, beside Wilson's interval.

    python -m benchmarks.slices POOLS [--repeats 10] [--set NAME=VALUE]...

The slices are by prediction, by confidence and at random. Wilson's interval gets as many uniformly
drawn labels as the slice got, and for recall those that a uniform sample of the pool would give.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.cases import load_case, set_constant
from benchmarks.runs_file import percent, print_table, repeated
from fewlabels.analysis.estimates import estimate
from fewlabels.inference.textbook import Textbook
from fewlabels.snapshot.quantity import Quantity, Slice
from fewlabels.study.study import snapshot_of

POOLS = ("adult_gbdt", "diamonds_rule", "products_votes", "reuters_r8", "spam_svm", "usps_to_mnist")
BUDGET, CRITICAL = 300, 1.959964


def slices_of(outputs):
    n_rows, rng = len(outputs.prediction), np.random.default_rng(0)
    slices = [outputs.prediction == code for code in np.unique(outputs.prediction)]
    if (confidence := outputs.confidence()) is not None:
        band = np.digitize(confidence.argsort().argsort() / n_rows, [0.02, 0.1, 0.3, 0.6, 0.9])
        slices += [band == number for number in range(6)]
    return slices + [rng.random(n_rows) < share for share in (0.01, 0.03, 0.1, 0.3)]


def reading(result, right, n_labels):
    """The labels, whether it covers, and its width over Wilson's."""
    share = right.mean()
    wilson = Textbook(share * (1 - share), len(right), 1.0, False).width(n_labels, CRITICAL)
    hit = result.low - 1e-9 <= share <= result.high + 1e-9
    return [result.n_labels, bool(hit), float((result.high - result.low) / wilson)]


def play(experiment, rng):
    study, measure = experiment.new_study("auto", rng), experiment.measure(Quantity())
    list(experiment.play(study, [BUDGET], 50))
    codes, readings = experiment.true_codes, {"slices": [], "recall": []}
    right = measure.outputs.prediction == codes
    for rows in slices_of(measure.outputs):
        result = estimate(snapshot_of(study), Quantity(slice=Slice("", rows)))
        if 0 < result.n_labels < rows.sum():
            readings["slices"].append(reading(result, right[rows], result.n_labels))
    for result in study.estimate_per_class("recall"):
        rows = codes == measure.label_type.classes.index(result.pos_label)
        if not np.isnan(result.low):
            readings["recall"].append(reading(result, right[rows], BUDGET * rows.mean()))
    return readings


def summary(readings):
    _, hits, ratios = np.transpose(readings)
    return [len(hits), percent(hits), f"{np.exp(np.log(ratios).mean()):.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--set", action="append", default=[])
    arguments, runs = parser.parse_args(), {}
    for text in arguments.set:
        set_constant(text)
    for name in POOLS:
        one = partial(play, load_case(arguments.pools, f"{name} accuracy"))
        runs[name] = repeated(f"slices {arguments.set} {name}", arguments.repeats, one)
    slices = np.array([row for studies in runs.values() for s in studies for row in s["slices"]])
    rows = []
    for low, high in ((1, 4), (5, 29), (30, BUDGET)):
        chosen = slices[(low <= slices[:, 0]) & (slices[:, 0] <= high)]
        rows.append([f"Slices with {low} to {high} labels", *summary(chosen)])
    for name, studies in runs.items():
        rows.append([f"Recall, `{name}`", *summary([r for s in studies for r in s["recall"]])])
    print_table(["Estimate", "Intervals", "Coverage, %", "Width over Wilson's"], rows)


if __name__ == "__main__":
    main()
