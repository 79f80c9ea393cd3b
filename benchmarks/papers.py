"""Repeat the two papers' experiments, and print their tables in docs/benchmarks.md.

    python -m benchmarks.papers POOLS [loop] [stratifiers] [speed] [classes] [--plots FOLDER]

POOLS has a folder for each pool, with pool.parquet, truth.parquet and seed.parquet. Each finished
case is kept in benchmarks/runs/papers, so a run can be stopped and resumed.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import papers_experiments as experiments
from benchmarks import papers_tables as tables

RUNS = Path(__file__).parent / "runs" / "papers"
EXPERIMENTS = {
    "loop": (experiments.loop_cases, experiments.loop, tables.loop),
    "stratifiers": (experiments.stratifier_cases, experiments.stratifiers, tables.stratifiers),
    "speed": (experiments.speed_cases, experiments.speed, tables.speed),
    "classes": (experiments.class_cases, experiments.classes, tables.classes),
}


def results(name, cases, run):
    path = RUNS / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    done = {tuple(case): rows for case, rows in map(json.loads, path.read_text().splitlines())}
    records = []
    for case in cases:
        key = tuple(case.values())
        if key not in done:
            done[key] = list(run(**case))
            with path.open("a") as file:
                print(json.dumps([key, done[key]]), file=file)
        records += [{**case, **row} for row in done[key]]
    return pd.DataFrame(records)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pools", type=Path)
    parser.add_argument("experiments", nargs="*", help=f"Any of: {', '.join(EXPERIMENTS)}.")
    parser.add_argument("--plots", type=Path, default=RUNS, help="Where to write the plots.")
    arguments = parser.parse_args()
    if not set(arguments.experiments) <= set(EXPERIMENTS):
        parser.error(f"the experiments are: {', '.join(EXPERIMENTS)}")
    arguments.plots.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        for name in arguments.experiments or EXPERIMENTS:
            cases, run, show = EXPERIMENTS[name]
            show(results(name, cases(), partial(run, arguments.pools)), arguments.plots)


if __name__ == "__main__":
    main()
