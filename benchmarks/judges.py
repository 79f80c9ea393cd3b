"""Print the table of docs/benchmarks.md: whole studies of the labels themselves, beside PPI++.

    python -m benchmarks.judges POOLS [CASE ...] [--repeats 300] [--batch 10]

A saving is the labels that the textbook needs for an interval as narrow, over the labels drawn: a
uniform sample with Wilson's interval for a share and Student's for a mean, both with the
finite-population correction. Each finished study is kept in benchmarks/runs/, so the
command can be stopped and resumed. PPI++ needs `pip install --group peers`.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import optimize, stats

from benchmarks.runs_file import repeated
from fewlabels.simulation.experiment import Experiment
from fewlabels.snapshot.quantity import Quantity
from fewlabels.study.create import make_plan

BUDGET, PEER_REPEATS = 200, 2000
SUMMEVAL_JUDGES = ["prediction", "judge_gemini_pro", "judge_llama31", "judge_gpt4o_mini"]
RATINGS, COMPLIANCE = {"scale": (1, 5)}, {"pos_label": "1_full_compliance"}
REFUSALS = ["1_full_compliance", "2_full_refusal", "3_partial_refusal"]
# A case with no judge has only useless features.
CASES = {
    "summeval": ("judge_summeval", {"judge": SUMMEVAL_JUDGES, **RATINGS}),
    "summeval, one judge, no features": (
        "judge_summeval",
        {"judge": "prediction", "features": [], **RATINGS},
    ),
    "summeval, no judge": ("judge_summeval", RATINGS),
    "overrefusal": ("judge_overrefusal", {"judge": "prediction", **COMPLIANCE}),
    "overrefusal, no features": (
        "judge_overrefusal",
        {"judge": "prediction", "features": [], **COMPLIANCE},
    ),
    "overrefusal, no judge": (
        "judge_overrefusal",
        {"metric": "prevalence", "classes": REFUSALS, **COMPLIANCE},
    ),
}


def useless(ids):
    rng = np.random.default_rng(0)
    numbers = {name: rng.normal(size=len(ids)) for name in ("u", "v", "w", "x", "z")}
    groups = {f"of_{n}": rng.choice(list("abcdefgh")[:n], len(ids)) for n in (2, 5, 8)}
    return pa.table({"id": ids, **numbers, **groups})


def textbook_labels(values, width):
    n_pool, mean = len(values), values.mean()

    def width_at(n):
        if not np.isin(values, (0, 1)).all():
            variance = values.var(ddof=1) * (1 / n - 1 / n_pool)
            return 2 * stats.t.ppf(0.975, n - 1) * np.sqrt(variance)
        z2 = stats.norm.ppf(0.975) ** 2 * (n_pool - n) / (n_pool - 1) / n
        return 2 * np.sqrt(z2 * mean * (1 - mean) + z2**2 / 4) / (1 + z2)

    return optimize.brentq(lambda n: width_at(n) - width, 2, n_pool)


def summary(ends, values):
    low, high = np.transpose(ends)
    covered, widths = (low <= values.mean()) & (values.mean() <= high), high - low
    saving, wider = (
        textbook_labels(values, widths.mean() + k * stats.sem(widths)) / BUDGET for k in (0, 1)
    )
    return f"{saving:.2f} ± {saving - wider:.2f} | {covered.mean():.1%} ± {stats.sem(covered):.1%}"


def ppi_ends(values, judged):
    from ppi_py import ppi_mean_ci

    rng = np.random.default_rng(0)
    for _ in range(PEER_REPEATS):
        rows = rng.choice(len(values), BUDGET, replace=False)
        yield np.ravel(ppi_mean_ci(values[rows], judged[rows], np.delete(judged, rows), alpha=0.05))


def our_ends(experiment, case, repeats, batch):
    def play(rng):
        with experiment.new_study("auto", rng) as study:
            list(experiment.play(study, [BUDGET], batch))
            return (result := study.estimate()).low, result.high

    return repeated(f"judges {case} {batch}", repeats, play)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=300)
    parser.add_argument("--batch", type=int, default=10)
    arguments = parser.parse_args()
    print("| Case | Saving | Coverage | PPI++'s saving | Its coverage |\n|---|---|---|---|---|")
    for case in arguments.cases:
        folder, options = CASES[case]
        pool = pq.read_table(arguments.pools / folder / "pool.parquet")
        pool = pool if "judge" in options else useless(pool["id"])
        truth = arguments.pools / folder / "truth.parquet"
        experiment = Experiment(pool, truth, make_plan(rng=0, **options))
        measure = experiment.measure(Quantity())
        values, judged = (
            measure.row_values(slice(None), codes).astype(float)
            for codes in (experiment.true_codes, measure.outputs.prediction)
        )
        ours = our_ends(experiment, case, arguments.repeats, arguments.batch)
        peer = summary(list(ppi_ends(values, judged)), values) if "judge" in options else " | "
        print(f"| {case} | {summary(ours, values)} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
