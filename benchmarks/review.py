"""Expert review and agreement: bias, coverage and width, beside the expert's labels alone.

    python -m benchmarks.review POOLS [--repeats 200] [--case NAME]...

Studies are appended to benchmarks/runs/review.jsonl as they end, so a run resumes where it stopped.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq
from sklearn import metrics

import fewlabels as fl

RUNS = Path(__file__).parent / "runs" / "review.jsonl"
ALONE_REPEATS = 20  # widths vary little
TRUTHS = {
    "f1": metrics.f1_score,
    "accuracy": metrics.accuracy_score,
    "mae": metrics.mean_absolute_error,
}


class Case(NamedTuple):
    pool: str
    metric: str
    steps: tuple[int, ...]  # batches of first answers and, if negative, of reviews
    mistakes: float | None = None  # the share of made-up wrong answers; None for real votes
    overlap: float = 0.0


CASES = {
    "real votes": Case("products_votes", "f1", (200, 300, 500, -300)),
    "real votes, in turns": Case(
        "products_votes", "f1", (200, -50, 300, -50, -50, 500, -20), None, 0.2
    ),
    "2% wrong": Case("products_votes", "f1", (200, 300, 500, -100), 0.02),
    "5% wrong, 8 classes": Case("reuters_r8", "accuracy", (200, 400, -100), 0.05),
    "5% wrong, numbers": Case("diamonds_price", "mae", (200, 400, -150), 0.05),
}


def load(pools, case):
    folder = pools / case.pool
    pool, truth = (pq.read_table(folder / f"{n}.parquet").sort_by("id") for n in ("pool", "truth"))
    features = json.loads((folder / "meta.json").read_text())["features"]
    pool = pool.set_column(pool.column_names.index("id"), "id", [np.arange(len(pool))])
    votes = None
    if case.mistakes is None:
        votes = pq.read_table(folder / "votes.parquet").sort_by("id")["label"].to_numpy()
    return pool, truth["label"].to_numpy(), votes, [n for n in features if n != "text"][:8]


def first_answers(case, truth, votes, rng):
    """Two labelers' answers for every row. A made-up mistake is another row's label."""
    if votes is not None:
        return rng.permuted(votes.reshape(len(truth), -1), axis=1).T[:2]
    if len(np.unique(truth)) == 2:
        return np.where(rng.random((2, len(truth))) < case.mistakes, 1 - truth, truth)
    return np.where(rng.random((2, len(truth))) < case.mistakes, rng.permutation(truth), truth)


def play(case, pool, truth, votes, features, repeat):
    options = {"metric": case.metric, "features": features, "show": [], "rng": repeat}
    answers = first_answers(case, truth, votes, np.random.default_rng(repeat))
    study, n_batches = fl.create_study(None, pool, overlap=case.overlap, **options), 0
    for size in case.steps:
        if size < 0:
            ids = study.ask(-size, review=True, labeler="expert")["id"].to_numpy()
            study.tell(ids, truth[ids], review=True, labeler="expert")
            continue
        who, n_batches = n_batches % 2, n_batches + 1
        ids = study.ask(size, labeler="AB"[who])["id"].to_numpy()
        study.tell(ids, answers[who, ids], labeler="AB"[who])
    true_value = TRUTHS[case.metric](truth, pool["prediction"].to_numpy())
    found = {"reviewed": reading(study.estimate(), true_value)}
    if case.overlap:
        agreement, every = study.agreement(), votes.reshape(len(truth), -1)
        differ = np.mean(every[:, :, None] != every[:, None]) * 1.5  # 6 of the 9 are pairs
        found["agreement"] = reading(agreement.share, 1 - differ)
        found["alpha"] = reading(agreement.alpha, 1 - differ / (2 * every.var()))
    if repeat < ALONE_REPEATS:
        alone, n = fl.create_study(None, pool, **options), -sum(min(s, 0) for s in case.steps)
        for size in np.diff(np.array([0, 0.2, 0.5, 1]) * n).round().astype(int):
            ids = alone.ask(size)["id"].to_numpy()
            alone.tell(ids, truth[ids])
        found["expert alone"] = reading(alone.estimate(), true_value)
    return found


def reading(estimate, truth):
    return [
        estimate.value - truth,
        estimate.low <= truth <= estimate.high,
        estimate.high - estimate.low,
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--case", action="append", choices=CASES)
    arguments = parser.parse_args()
    RUNS.parent.mkdir(exist_ok=True)
    lines = RUNS.read_text().splitlines() if RUNS.exists() else []
    done = {(name, repeat): found for name, repeat, found in map(json.loads, lines)}
    print("| Case | Read | Studies | Bias | Coverage, % | Width |\n|---|---|---|---|---|---|")
    for name in arguments.case or CASES:
        data = load(arguments.pools, CASES[name])
        for repeat in range(arguments.repeats):
            if (name, repeat) not in done:
                done[name, repeat] = play(CASES[name], *data, repeat)
                with RUNS.open("a") as file:
                    print(json.dumps([name, repeat, done[name, repeat]], default=float), file=file)
        studies = [done[name, repeat] for repeat in range(arguments.repeats)]
        for read in studies[0]:
            values = np.array([study[read] for study in studies if read in study], float)
            (bias, hits, width), errors = values.mean(0), values.std(0) / np.sqrt(len(values))
            print(
                f"| {name} | {read} | {len(values)} | {bias:+.3f} ± {errors[0]:.3f} "
                f"| {100 * hits:.1f} ± {100 * errors[1]:.1f} | {width:.3f} ± {errors[2]:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
