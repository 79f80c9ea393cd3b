"""Naming the best: the labels that it takes, how often it is wrong, and the time of a refit.

python -m benchmarks.best labels POOLS    aimed, and spread evenly, on four real pools
python -m benchmarks.best pick POOLS      the accuracy that the pick loses after 100 labels
python -m benchmarks.best hard            made-up pools that invite a wrong decision
python -m benchmarks.best refit           100 models on 200,000 rows
"""

import argparse
import resource
import time
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import fewlabels as fl
from benchmarks.runs_file import percent, print_table, repeated
from fewlabels.methods.auto.method import Auto
from fewlabels.simulation.experiment import Experiment
from fewlabels.snapshot.candidates import candidates_of
from fewlabels.snapshot.quantity import Quantity
from fewlabels.study.create import make_plan
from fewlabels.study.study import snapshot_of
from tests.contests import HARD, erring, label

JUDGES = ("gpt_4o", "gemini_flash", "gemini_pro", "llama_31", "gpt_4o_mini", "mistral_v03")
OF_SYSTEMS = {"system": "system", "item": "item"}
REAL = {
    "models_pacs": {"prediction": "*net*", "best_within": 0.005},
    "systems_summeval": OF_SYSTEMS
    | {"judge": [f"{name}_coherence" for name in JUDGES], "scale": (1, 5), "best_within": 0.1},
    "systems_mqm_ted": OF_SYSTEMS
    | {"scale": (0, 25), "show": ["source", "output"], "lower_is_better": True}
    | {"best_within": 0.27},
    "battles_arena": {"judge": ["gpt4", "claude3", "gpt35"], "pair": ("answer_a", "answer_b")}
    | {"system": ("model_a", "model_b"), "best_within": 0.02},
}


@dataclass(frozen=True)
class Evenly(Auto):
    """The same beliefs and the same rule, with every row as likely to be drawn."""

    def fit(self, task, labels, previous, rng):
        plain = replace(task, contest=None, targets=task.targets[:1])
        return replace(super().fit(plain, labels, previous, rng), weights=task.frame.d)


def play(experiment, method, budget, rng):
    """One study, asked after every round, until it is decided."""
    with experiment().new_study(method, rng) as study:
        candidates = candidates_of(snapshot_of(study), Quantity())
        true = np.array([experiment().true_value(measure) for measure in candidates.measures])
        scores = dict(zip(candidates.names, candidates.sign * true.round(12), strict=True))
        study.run(experiment().labeler, budget=budget, progress=False)
        best, rows = study.best(), study.leaderboard().to_pylist()
    ranks = {name: 1 + sum(x > own for x in scores.values()) for name, own in scores.items()}
    own = candidates.sign * scores[best.name]
    return {
        "labels": best.n_labels,
        "loss": max(scores.values()) - scores[best.name],
        "wrong": bool(best and max(scores.values()) - scores[best.name] > best.within + 1e-9),
        "ranks hold": all(r["best_rank"] <= ranks[r["name"]] <= r["worst_rank"] for r in rows),
        "ranks": np.mean([r["worst_rank"] - r["best_rank"] + 1 for r in rows]) / len(rows),
        "covers": bool(best.low - 1e-9 <= own <= best.high + 1e-9),
    }


def real(pools, name):
    truth = pq.read_table(pools / name / "truth.parquet", columns=["id", "label"])
    return Experiment(pools / name / "pool.parquet", truth, make_plan(rng=0, **REAL[name]))


def made_up(name):
    pool, truth, options = HARD[name]()
    return Experiment(pa.table(pool), pa.table({"label": truth}), make_plan(rng=0, **options))


def runs_of(name, experiment, method, repeats, budget=10**6):
    runs = repeated(
        f"best {name} {method} {budget}", repeats, partial(play, experiment, method, budget)
    )
    return {key: np.array([run[key] for run in runs]) for key in runs[0]}


def median(values):
    medians = np.median(np.random.default_rng(0).choice(values, (1000, len(values))), axis=1)
    return f"{np.median(values):,.0f} ± {medians.std():,.0f}"


def cells(runs):
    shares = (percent(runs[key]) for key in ("wrong", "ranks hold", "covers"))
    return [median(runs["labels"]), *shares, f"{runs['ranks'].mean():.0%}"]


def refit():
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=200_000)
    errors = rng.integers(10_000, 60_000, 100)
    pool = {f"m{i}": erring(truth, n, rng, 10).astype(np.int8) for i, n in enumerate(errors)}
    study = fl.create_study(None, pa.table(pool), prediction="m*", best_within=0.005, rng=0)
    rows = []
    for size in (50, 50, 100, 100, 200, 200, 300):
        start = time.process_time()
        label(study, truth, size)
        rows.append([study.status().n_labels, f"{time.process_time() - start:.1f}"])
    print_table(["Labels", "CPU seconds to refit, draw and record"], rows)
    print(f"\nPeak: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")
    for ask in (study.best, study.leaderboard):
        start = time.process_time()
        ask()
        print(f"{ask.__name__}: {time.process_time() - start:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=["labels", "pick", "hard", "refit"])
    parser.add_argument("pools", type=Path, nargs="?")
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--evenly", type=int, default=3, help="Repeats of that column.")
    given = parser.parse_args()
    header = ["Median labels", "Wrong, %", "Ranks hold, %", "Pick's interval, %", "Ranks left open"]
    if given.table == "labels":
        fl.register_method("evenly", Evenly)
        rows = []
        for name in REAL:
            experiment = cache(partial(real, given.pools, name))
            aimed = cells(runs_of(name, experiment, "auto", given.repeats))
            evenly = runs_of(name, experiment, "evenly", given.evenly)["labels"]
            rows.append([f"`{name}`", REAL[name]["best_within"], median(evenly), *aimed])
        print_table(["Pool", "Within", "Spread evenly", *header], rows)
    elif given.table == "pick":
        experiment = cache(partial(real, given.pools, "models_pacs"))
        loss = 100 * runs_of("models_pacs", experiment, "auto", given.repeats, 100)["loss"]
        print(f"{loss.mean():.2f} ± {loss.std(ddof=1) / len(loss) ** 0.5:.2f} points")
    elif given.table == "hard":
        runs = {n: runs_of(n, cache(partial(made_up, n)), "auto", given.repeats) for n in HARD}
        print_table(["Pool", *header], [[name, *cells(own)] for name, own in runs.items()])
    else:
        refit()


if __name__ == "__main__":
    main()
