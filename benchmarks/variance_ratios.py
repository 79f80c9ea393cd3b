"""auto's variance ratio with seed labels, hints, bad scores and useless features.

    python -m benchmarks.variance_ratios POOLS [accuracy] [evidence] [stress] [--runs 3]

POOLS has a folder for each pool, with pool.parquet, truth.parquet and seed.parquet. Each finished
run is kept in benchmarks/runs/variance_ratios.jsonl, so the command can be stopped and resumed.
"""

import argparse
import json
import time
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from benchmarks.cases import SIX
from benchmarks.computed_variance import NO_SEEDS, play, saving
from benchmarks.runs_file import geometric_mean, print_table
from fewlabels.methods.auto.method import Auto
from fewlabels.methods.base import Task
from fewlabels.metrics.measure import Binding
from fewlabels.metrics.registry import bind, find_metric
from fewlabels.pool.features.build import fit_features
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.roles.outputs import read_outputs
from fewlabels.pool.sample import sample_pool
from fewlabels.questions.classes import Classes
from fewlabels.questions.numbers import Numbers
from fewlabels.records import Outputs

RUNS = Path(__file__).parent / "runs" / "variance_ratios.jsonl"
BUDGETS = (100, 500)
STRESS_FRAME = 20_000
STRESSES = ("shuffled", "reversed", "doubt reversed", "constant", "0 and 1", "noise features")


class Case(NamedTuple):
    pool: str
    metric: str = "accuracy"
    change: str = ""


@lru_cache(maxsize=1)
def read_pool(folder, regression, frame_size):
    seed_ids = pq.read_table(folder / "seed.parquet")["id"]
    request = PoolRequest(
        label_type=Numbers() if regression else Classes(),
        frame_size=frame_size,
        seed_ids=seed_ids.to_pylist(),
    )
    sample = sample_pool(folder / "pool.parquet", request)
    table, answers = sample.table, pq.read_table(folder / "truth.parquet")
    labels = answers["label"].take(pc.index_in(table["id"], answers["id"]))
    features = fit_features(table.column, sample.roles.features, len(table)).apply(
        table.column, len(table)
    )
    outputs = read_outputs(table.column, sample.roles.models[0], sample.label_type)
    task = Task((outputs,), sample.label_type, sample.frame, (), lambda: features)
    return (
        task,
        sample.label_type.code_guesses(labels),
        pc.index_in(seed_ids, table["id"]).to_numpy(),
    )


def spoil(outputs, change, rng):
    prediction, score, proba = outputs.prediction, outputs.score, outputs.proba
    if change == "shuffled":
        order = rng.permutation(len(score))
        return replace(
            outputs, score=score[order], proba=None if proba is None else proba[:, order]
        )
    if change == "reversed":
        score = -score if outputs.score_kind == "margin" else 1 - score
        proba = None if proba is None else (1 - proba) / (len(proba) - 1)
        return replace(outputs, score=score, proba=proba)
    if change == "doubt reversed":  # surest where it was least sure
        confidence = outputs.confidence()
        confidence = np.sort(confidence)[::-1][np.argsort(np.argsort(confidence))]
        return Outputs(outputs.name, prediction, confidence, "confidence")
    if change == "constant":
        return replace(outputs, score=np.full(len(score), 0.7), proba=None)
    return Outputs(outputs.name, prediction, outputs.confidence().round(), "confidence")


def mislabel(labels, share, n_classes, rng):
    others = (labels + rng.integers(1, n_classes, len(labels))) % n_classes
    return np.where(rng.random(len(labels)) < share, others, labels)


@lru_cache(maxsize=1)
def prepare(pools, case):
    frame_size = STRESS_FRAME if case.change in STRESSES else None
    task, truth, seeds = read_pool(pools / case.pool, case.metric == "mse", frame_size)
    task, rng = replace(task, cache={}), np.random.default_rng(0)
    if case.change == "noise features":
        real = task.features()
        noise = replace(real, values=rng.standard_normal(real.values.shape, np.float32))
        task = replace(task, features=lambda: noise)
    elif case.change in STRESSES:
        task = replace(task, models=(spoil(task.outputs, case.change, rng),))
    elif case.change == "hint, 90% right":
        task = replace(task, hint=mislabel(truth, 0.1, task.n_classes, rng))
    elif case.change == "hint, 90% right, on half the rows":
        hint = mislabel(truth, 0.1, task.n_classes, rng)
        task = replace(task, hint=np.where(rng.random(len(hint)) < 0.5, hint, np.nan))
    elif case.change == "useless hint":
        task = replace(task, hint=rng.permutation(truth))
    binding = Binding(task.label_type, task.outputs, np.ones(task.n_rows), 1)
    target = bind(find_metric(case.metric), binding)
    return replace(task, targets=(target,)), truth, seeds if case.change == "seed" else NO_SEEDS


class Results:
    def __init__(self, pools, n_runs):
        self.pools, self.n_runs = pools, n_runs
        RUNS.parent.mkdir(exist_ok=True)
        RUNS.touch()
        lines = map(json.loads, RUNS.read_text().splitlines())
        self.done = {tuple(line["key"]): line for line in lines}

    def runs(self, case):
        for number in range(self.n_runs):
            if (key := (*case, number)) not in self.done:
                task, truth, seeds = prepare(self.pools, case)
                start = time.process_time()
                readings = play(Auto(), task, truth, BUDGETS, np.random.default_rng(number), seeds)
                seconds = time.process_time() - start
                self.done[key] = {"key": key, "readings": readings, "seconds": seconds}
                with RUNS.open("a") as file:
                    print(json.dumps(self.done[key]), file=file)
            yield self.done[key]

    def saving(self, case, budget):
        return saving([run["readings"][BUDGETS.index(budget)][1] for run in self.runs(case)])


def cell(value, error):
    return f"{value:.2f} ± {error:.2f}"


def accuracy(results):
    columns = [(change, budget) for change in ("", "seed") for budget in BUDGETS]
    savings = [
        [results.saving(Case(pool, change=change), budget) for change, budget in columns]
        for pool in SIX
    ]
    savings.append([geometric_mean(column) for column in zip(*savings, strict=True)])
    names = [*(f"`{pool}`" for pool in SIX), "**Geometric mean**"]
    print_table(
        ["Pool", "100 labels", "500 labels", "100, with seed", "500, with seed"],
        [[name, *(cell(*s) for s in row)] for name, row in zip(names, savings, strict=True)],
    )


def listing(results, cases):
    rows = [
        [f"`{case.pool}`", ", ".join(filter(None, case[1:]))]
        + [cell(*results.saving(case, budget)) for budget in BUDGETS]
        for case in cases
    ]
    print_table(["Pool", "Target", "100 labels", "500 labels"], rows)


def evidence(results):
    hints = ("hint, 90% right", "hint, 90% right, on half the rows", "useless hint")
    listing(results, [Case("diamonds_rule", change=hint) for hint in hints])


def stress(results):
    rows = []
    for pool, metric, *_ in [*map(Case, SIX), Case("tweets_hate", "f1")]:
        cases = [Case(pool, metric, change) for change in STRESSES]
        cells = [
            f"{cell(*results.saving(case, 500))} ({results.saving(case, 100)[0]:.2f})"
            for case in cases
        ]
        rows.append([f"`{pool}`", *cells])
    print_table(["Pool", *(change.capitalize() for change in STRESSES)], rows)
    cases = [Case("diamonds_rule"), Case("diamonds_price", "mse")]
    listing(results, [case._replace(change="noise features") for case in cases])


TABLES = {table.__name__: table for table in (accuracy, evidence, stress)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pools", type=Path)
    parser.add_argument("tables", nargs="*", help=f"Any of: {', '.join(TABLES)}.")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if not set(arguments.tables) <= set(TABLES):
        parser.error(f"the tables are: {', '.join(TABLES)}")
    results = Results(arguments.pools, arguments.runs)
    with threadpool_limits(1):
        for name in arguments.tables or TABLES:
            TABLES[name](results)


if __name__ == "__main__":
    main()
