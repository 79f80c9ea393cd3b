"""Real repeats of whole `auto` studies: savings, coverage and widths, with a peer beside them.

    python -m benchmarks.intervals POOLS [--repeats 100] [--case NAME]...

Each study is appended to benchmarks/runs/intervals/ as it ends, so a run resumes where it stopped,
and two processes may run different cases.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.peer import ppi_readings
from fewlabels.simulation.experiment import Experiment
from fewlabels.simulation.summary import summarise
from fewlabels.snapshot.quantity import Quantity
from fewlabels.study.create import make_plan

RUNS = Path(__file__).parent / "runs" / "intervals"
BUDGETS = (50, 100, 250, 500)
RANDOM_REPEATS = 10_000
AIMS = {
    "adult_gbdt": "accuracy",
    "fashion_svm": "accuracy",
    "flights_shift": "accuracy",
    "reuters_r8": "accuracy",
    "spam_svm": "accuracy",
    "usps_to_mnist": "accuracy",
    "diamonds_rule": "accuracy",
    "tweets_hate": "f1",
    "abtbuy_match": "f1",
    "diamonds_price": "mse",
    "reuters_r8-macro": "macro_f1",
    "usps_to_mnist-macro": "macro_f1",
}
SIX = list(AIMS)[:6]


def classifier(rng, n, error_chance, hidden=0.0):
    """Calibrated scores, except on a share of confident rows that nothing gives away."""
    prediction = rng.random(n) < 0.4
    chance = error_chance(rng.random(n))
    wrong = rng.random(n) < chance
    confident = np.flatnonzero(chance <= np.median(chance))
    wrong[rng.choice(confident, round(hidden * n), replace=False)] = True
    columns = {"prediction": prediction, "score": np.where(prediction, 1 - chance, chance)}
    return columns | {"noise": rng.normal(size=n)}, prediction ^ wrong


def regressor(rng, n, errors):
    size = rng.uniform(1, 3, n)
    return {"prediction": 10 * size, "size": size}, 10 * size + size * errors


HARD_CASES = {
    "accurate_99.5": ("accuracy", lambda rng: classifier(rng, 20_000, lambda u: 0.5 * u**99)),
    "hidden_2_percent": (
        "accuracy",
        lambda rng: classifier(rng, 20_000, lambda u: 0.5 * u**15, 0.02),
    ),
    "student_t3_errors": ("mse", lambda rng: regressor(rng, 20_000, rng.standard_t(3, 20_000))),
    "lognormal_errors": ("mae", lambda rng: regressor(rng, 20_000, rng.lognormal(0, 1.5, 20_000))),
    "census_of_520": ("accuracy", lambda rng: classifier(rng, 520, lambda u: 0.5 * u**3)),
}


def load_case(pools, name):
    if name in AIMS:
        folder = pools / name.removesuffix("-macro")
        pool, truth = folder / "pool.parquet", folder / "truth.parquet"
        return Experiment(pool, truth, make_plan(metric=AIMS[name]))
    metric, make = HARD_CASES[name]
    columns, labels = make(np.random.default_rng(0))
    return Experiment(pa.table(columns), pa.table({"label": labels}), make_plan(metric=metric))


def metrics_of(study):
    status = study.status()
    return [*status.metrics, *(["precision", "recall"] if status.pos_label is not None else [])]


def read_runs(name):
    file = RUNS / f"{name}.jsonl"
    lines = file.read_text().splitlines() if file.exists() else []
    return [json.loads(line) for line in lines if line.endswith("}}")]


def run_case(pools, name, repeats):
    done = {run["rng"] for run in read_runs(name)}
    if not (remaining := sorted(set(range(repeats)) - done)):
        return
    experiment = load_case(pools, name)
    for rng in remaining:
        start, readings = time.process_time(), {}
        with experiment.new_study("auto", rng) as study:
            for _ in experiment.play(study, BUDGETS):
                for metric in metrics_of(study):
                    result = study.estimate(metric)
                    reading = [result.value, result.low, result.high, result.std_error]
                    readings.setdefault(metric, []).append(reading)
        run = {"rng": rng, "seconds": time.process_time() - start, "readings": readings}
        with (RUNS / f"{name}.jsonl").open("a") as file:
            file.write(f"\n{json.dumps(run)}")


def figures(pools, name):
    """By metric (or "peer") and budget."""
    runs, experiment, result = read_runs(name), load_case(pools, name), {}
    for metric in runs[0]["readings"]:
        measure = experiment.measure(Quantity(metric))
        truth = experiment.true_value(measure)
        readings = np.array([run["readings"][metric] for run in runs])
        for index, budget in enumerate(BUDGETS):
            repeats = RANDOM_REPEATS if metric == AIMS.get(name) else 2
            baseline = experiment.random_values(measure, budget, repeats)
            result[metric, budget] = summarise(readings[:, index, :3], truth, baseline)
            result[metric, budget]["repeats"] = len(runs)
            if name in SIX and metric == "accuracy" and budget == BUDGETS[-1]:
                peer = ppi_readings(measure, experiment.true_codes, budget)
                result["peer", budget] = None if peer is None else summarise(peer, truth, baseline)
    return result


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|")


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def saving(figure):
    return f"{figure['saving']:.2f} ± {figure['saving_std_error']:.2f}" if figure else ""


def coverage(figure):
    return f"{100 * figure['coverage']:.0f} ± {100 * figure['coverage_std_error']:.0f}"


def padding(figure):
    return figure["width"] / (3.92 * figure["rmse"]) if figure["rmse"] else np.nan


def geometric_mean(results, key):
    if not all(result.get(key) for result in results):
        return None
    savings = np.array([[r[key]["saving"], r[key]["saving_std_error"]] for r in results])
    mean = np.exp(np.log(savings[:, 0]).mean())
    error = np.hypot.reduce(savings[:, 1] / savings[:, 0]) / len(results)
    return {"saving": mean, "saving_std_error": mean * error}


def print_savings(results):
    print_header("Pool", "Metric", "Studies", "At 100", "At 500", "Error at 500", "PPI++ at 500")
    for name, result in results.items():
        metric = AIMS[name]
        last = result[metric, 500]
        savings = [saving(result[metric, 100]), saving(last)]
        error = f"{last['rmse']:,.0f}" if last["rmse"] > 1000 else f"{last['rmse']:.4f}"
        print_row(name, metric, last["repeats"], *savings, error, saving(result.get(("peer", 500))))
    if set(SIX) <= set(results):
        six = [results[name] for name in SIX]
        keys = (("accuracy", 100), ("accuracy", 500), ("peer", 500))
        early, late, peer = (saving(geometric_mean(six, key)) for key in keys)
        print_row("**First six, geometric mean**", "", "", early, late, "", peer)


def print_coverage(results, metric=None):
    """Of each study's own metric, or of another read from it."""
    print_header(f"Coverage, %: {metric or 'own metric'}", *BUDGETS, "Width / 3.92 errors at 500")
    rows = {}
    for name, result in results.items():
        read = metric or next(iter(result))[0]
        if (read, BUDGETS[0]) in result:
            rows[name] = [result[read, budget] for budget in BUDGETS]
            print_row(name, *map(coverage, rows[name]), f"{padding(rows[name][-1]):.2f}")
    pooled = []
    for column in zip(*rows.values(), strict=True):
        error = np.hypot.reduce([figure["coverage_std_error"] for figure in column]) / len(column)
        pooled.append(f"{100 * np.mean([f['coverage'] for f in column]):.1f} ± {100 * error:.1f}")
    paddings = np.array([padding(row[-1]) for row in rows.values()])
    print_row("**All**", *pooled, f"{np.exp(np.nanmean(np.log(paddings))):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--case", action="append", choices=[*AIMS, *HARD_CASES])
    parser.add_argument("--no-tables", action="store_true")
    arguments = parser.parse_args()
    RUNS.mkdir(parents=True, exist_ok=True)
    cases = arguments.case or [*AIMS, *HARD_CASES]
    for name in cases:
        run_case(arguments.pools, name, arguments.repeats)
    if arguments.no_tables:
        return
    results = {name: figures(arguments.pools, name) for name in cases if read_runs(name)}
    if real := {name: results[name] for name in AIMS if name in results}:
        print_savings(real)
        for metric in (None, "precision", "recall"):
            print_coverage(real, metric)
    if hard := {name: results[name] for name in HARD_CASES if name in results}:
        print_coverage(hard)


if __name__ == "__main__":
    main()
