"""Print the table of docs/benchmarks.md: whole studies of accuracy in which a judge is run.

    python -m benchmarks.run_judge POOLS [CASE ...] [--repeats 200] [--labels 300]

A saving is the labels that Wilson's interval needs to be as narrow, over the labels drawn. "Slice"
is the coverage on a fixed tenth of the rows. "Gate" is how often a gate at the true value ever
passed, checked every 50 labels. Each finished study is kept in benchmarks/runs/.
"""

import argparse
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import fewlabels as fl
from benchmarks.runs_file import percent, print_table, repeated
from fewlabels.inference.textbook import Textbook
from fewlabels.simulation.summary import covered, label_saving

BATCH, CHECK_EVERY, EVERY_ROW = 10, 50, 10**9


@dataclass(frozen=True)
class Case:
    pool: str
    judge: str = "real"
    runs: tuple[tuple[int, int], ...] = ((0, 2000),)  # the labels before each, and its budget
    killed_at: int = EVERY_ROW
    cost: str | None = None


PACS, SENTIMENT, DIGITS = "models_pacs", "sentiment_rule", "usps_to_mnist"
CASES = {
    f"{name}, {how}": Case(pool, **options)
    for name, pool in (("pacs", PACS), ("sentiment", SENTIMENT))
    for how, options in {
        "no judge": {"runs": ()},
        "2,000 verdicts": {},
        "every row": {"runs": ((0, EVERY_ROW),)},
        "random judge": {"judge": "random"},
        "opposite judge": {"judge": "opposite"},
        "fails on hard rows": {"judge": "failing"},
        "500 verdicts at 50 labels, 1,500 at 150": {"runs": ((50, 500), (150, 1500))},
        "killed after 600 verdicts": {"killed_at": 600},
        "no judge, cost=": {"runs": (), "cost": "minutes"},
    }.items()
} | {
    "digits, no judge": Case(DIGITS, runs=()),
    "digits, random judge": Case(DIGITS, "random"),
}


@cache
def read(folder, name):
    """The pool, its labels, and a real judge's table. Ids are positions."""
    pool, truth = (pq.read_table(folder / name / f"{one}.parquet") for one in ("pool", "truth"))
    judge = None
    if name == PACS:
        judge = pa.table({"verdict": pool["resnet18_4"]})
        pool = pa.table({"prediction": pool["resnet18_8"]})
    elif name == SENTIMENT:
        judge = pq.read_table(folder / name / "judge.parquet").drop_columns("id")
    rng = np.random.default_rng(0)
    pool = pool.drop_columns([column for column in pool.column_names if column == "id"])
    pool = pool.append_column("tenth", pa.array(rng.random(len(pool)) < 0.1))
    pool = pool.append_column("minutes", pa.array(10 ** rng.random(len(pool))))
    return pool, truth["label"].to_numpy(), judge


def verdicts_of(kind, pool, labels, real, rng):
    prediction, classes = pool["prediction"].to_numpy(), np.unique(labels)
    if kind == "random":
        return pa.table({"verdict": rng.choice(classes, len(labels))})
    if kind == "opposite":  # never right
        return pa.table({"verdict": np.roll(classes, 1)[np.searchsorted(classes, labels)]})
    if kind == "failing":  # on most of the rows where the model is wrong, and on no other
        fails = (prediction != labels) & (rng.random(len(labels)) < 0.7)
        return real.set_column(0, "verdict", pa.array(real["verdict"].to_numpy(), mask=fails))
    return real


def play(folder, case, n_labels, repeat):
    pool, labels, real = read(folder, case.pool)
    verdicts = verdicts_of(case.judge, pool, labels, real, np.random.default_rng(repeat))
    features = [
        n for n in pool.column_names if n not in ("prediction", "score", "tenth", "minutes")
    ]
    features = [name for name in features if not name.startswith("proba_")]
    costs = {"cost": case.cost} if case.cost else {}
    study = fl.create_study(None, pool, features=features, keep=["tenth"], rng=repeat, **costs)
    seen, labeled, passed, started = [], [], False, time.process_time()

    def judge(rows):
        if len(seen) >= case.killed_at:
            raise KeyboardInterrupt
        seen.extend(rows["id"].to_pylist())
        return verdicts.take(rows["id"])

    while len(labeled) < n_labels:
        for budget in (budget for before, budget in case.runs if before == len(labeled)):
            with suppress(KeyboardInterrupt):
                study.run_judge(judge, budget, batch_size=200, progress=False)
        ids = study.ask(BATCH)["id"].to_pylist()
        study.tell(ids, labels[ids])
        labeled += ids
        if len(labeled) % CHECK_EVERY == 0:
            passed |= bool(study.check(at_least=np.mean(pool["prediction"].to_numpy() == labels)))
    whole = study.estimate()
    [tenth] = [one for one in study.estimate_by("tenth") if one.slice.lower().endswith("true")]
    return {
        "whole": [whole.value, whole.low, whole.high],
        "tenth": [tenth.value, tenth.low, tenth.high],
        "passed": passed,
        "cost": float(pool["minutes"].to_numpy()[labeled].sum()),
        "seconds": time.process_time() - started,
    }


def summary(folder, case, n_labels, runs):
    pool, labels, _ = read(folder, case.pool)
    right = pool["prediction"].to_numpy() == labels
    truth, whole = right.mean(), np.array([run["whole"] for run in runs])
    textbook = Textbook(truth * (1 - truth), len(right), 1.0, False)
    saving, error = label_saving(whole, truth, textbook, n_labels, 0.95).values()
    errors = whole[:, 0] - truth
    in_tenth = right[pool["tenth"].to_numpy()].mean()
    cost = np.mean([run["cost"] for run in runs])
    return [
        len(runs),
        f"{saving:.2f} ± {error:.2f}",
        percent(covered(whole, truth)),
        percent(covered(np.array([run["tenth"] for run in runs]), in_tenth)),
        percent([run["passed"] for run in runs]),
        f"{errors.mean():+.4f} ± {errors.std() / len(runs) ** 0.5:.4f}",
        f"{saving * n_labels * pool['minutes'].to_numpy().mean() / cost:.2f}",
        f"{np.mean([run['seconds'] for run in runs]):.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("cases", nargs="*", help="Parts of their names. Default: all.")
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--labels", type=int, default=300)
    options, rows = parser.parse_args(), []
    for name, case in CASES.items():
        if not options.cases or any(part in name for part in options.cases):
            runs = repeated(
                f"run judge {name} {options.labels}",
                options.repeats,
                lambda repeat, case=case: play(options.pools, case, options.labels, repeat),
            )
            rows.append([name, *summary(options.pools, case, options.labels, runs)])
    header = ["Case", "Studies", "Saving", "Coverage", "Slice", "Gate", "Bias"]
    header += ["Saving of cost", "CPU s"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
