"""Play studies for the figures of docs/benchmarks.md, and print its tables.

    python -m benchmarks.decisions POOLS [CASE ...] [--share 0.1]

POOLS has a folder for each pool, with pool.parquet and truth.parquet. Each finished study is kept
in benchmarks/runs/decisions, so a run can be stopped and resumed. `--share 0` only prints.
"""

import argparse
import json
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from benchmarks import decisions_tables as tables
from fewlabels.simulation.experiment import Experiment
from fewlabels.snapshot.columns import study_slices
from fewlabels.study.create import make_plan
from fewlabels.study.labeling.queue import queue_length

RUNS = Path(__file__).parent / "runs" / "decisions"
BATCH, TRAINING_ROWS = 25, 10_000
ACCURACY_POOLS = [
    *("adult_gbdt", "fashion_svm", "flights_shift", "reuters_r8", "spam_svm", "usps_to_mnist")
]


@cache
def load(folder, name, most=None):
    """A pool, or a uniform sample of it, and the labels in the same order."""
    pool, truth = (pq.read_table(folder / name / f"{part}.parquet") for part in ("pool", "truth"))
    rows = np.sort(np.random.default_rng(0).permutation(len(pool))[:most])
    pool, truth = pool.sort_by("id").take(rows), truth.sort_by("id").take(rows)
    return pool, truth["label"].to_numpy()


@cache
def adult_with_rival(folder):
    """A second model is trained on some rows, which then leave the pool. Views are made up."""
    pool, truth = load(folder, "adult_gbdt")
    rng = np.random.default_rng(0)
    training = rng.permutation(len(pool)) < TRAINING_ROWS
    inputs = pool.drop_columns(["id", "prediction", "score"]).to_pandas(strings_to_categorical=True)
    rival = HistGradientBoostingClassifier(random_state=0).fit(inputs[training], truth[training])
    pool = pool.filter(~training).append_column("rival", pa.array(rival.predict(inputs[~training])))
    return pool.append_column("views", pa.array(rng.lognormal(size=len(pool)))), truth[~training]


@cache
def adult_overconfident(folder):
    """Log odds times 8, and no features from which to learn better."""
    pool, truth = load(folder, "adult_gbdt", 10_000)
    score = pool["score"].to_numpy().astype(np.float64)
    sharpened = pa.array(score**8 / (score**8 + (1 - score) ** 8))
    return pool.select(["id", "prediction"]).append_column("score", sharpened), truth


class Case:
    """A pool with its true values, worked out by scikit-learn, and the studies played on it."""

    def __init__(self, pool, truth, method="auto", **options):
        self.pool, self.truth, self.method = pool, truth, method
        self.weight = pool[options["weight"]].to_numpy() if "weight" in options else None
        if "rival" in pool.column_names:
            not_features = {"id", "prediction", "score", "rival", "views"}
            options["features"] = [name for name in pool.column_names if name not in not_features]
            options["prediction"] = ["prediction", "rival"]
        labels = pa.table({"id": pool["id"], "label": truth})
        self.experiment = Experiment(pool, labels, make_plan(**options))
        self.true = cache(self._true)

    def _true(self, metric, model="prediction", baseline=None):
        value = self.score(metric, self.pool[model].to_numpy())
        return value - (self.true(metric, baseline) if baseline else 0)

    def score(self, metric, prediction, rows=slice(None)):
        function = {
            "accuracy": metrics.accuracy_score,
            "precision": metrics.precision_score,
            "recall": metrics.recall_score,
            "f1": metrics.f1_score,
            "macro_f1": partial(metrics.f1_score, average="macro"),
        }[metric]
        weight = None if self.weight is None else self.weight[rows]
        return function(self.truth[rows], prediction[rows], sample_weight=weight)

    def start(self, rng):
        return self.experiment.new_study(self.method, rng)

    def label(self, study, n):
        rows = study.ask(n)
        study.tell(rows.column(0), self.experiment.labeler(rows))
        return len(rows)

    def slices(self, study, column):
        index = np.argmax([one.rows for one in study_slices(study._file, column)], axis=0)
        prediction = self.pool["prediction"]
        return [
            reading(result, self.score("accuracy", prediction.to_numpy(), index == number))
            for number, result in enumerate(study.estimate_by(column))
        ]

    def differences(self, study):
        return {
            f"difference in {name}": [
                reading(study.compare(name), self.true(name, "rival", "prediction"))
            ]
            for name in ("accuracy", "f1")
        }

    def thresholds(self, study):
        return [
            [row[name + end] for end in ("", "_low", "_high")]
            + [self.score(name, self.pool["score"].to_numpy() >= row["threshold"]), row["n_labels"]]
            for row in study.thresholds([0.2, 0.8]).to_pylist()
            for name in ("precision", "recall", "f1")
        ]


def reading(result, truth):
    return [result.value, result.low, result.high, truth, result.n_labels]


def checked_study(case, rng, gates=("accuracy",), at_500=None, budget=1000, **about):
    """A check after every batch. Its bounds give the verdict at any limit."""
    study, result = case.start(rng), {"gates": {name: [] for name in gates}, "plain": []}
    truths = {name: case.true(name, **about) for name in gates}
    estimate = study.compare if about else study.estimate
    for n in range(BATCH, budget + 1, BATCH):
        case.label(study, BATCH)
        for name, truth in truths.items():
            result["gates"][name].append(reading(study.check(name, at_least=0, **about), truth))
        # A 90% interval has the same one-sided 5% as the gate claims.
        result["plain"].append(reading(estimate(confidence_level=0.9), truths["accuracy"]))
        if n == 500 and at_500:
            result["intervals"] = at_500(case, study)
    return result


def plain_intervals(case, study):
    slices = {f"slices of {column}": case.slices(study, column) for column in ("race", "age")}
    return {**slices, **case.differences(study), "thresholds": case.thresholds(study)}


def aimed_difference(case, study):
    gain = case.pool["rival"].to_numpy() == case.truth
    gain = 1.0 * gain - (case.pool["prediction"].to_numpy() == case.truth)
    random_mse = gain.var(ddof=1) * (1 / 500 - 1 / len(gain))
    return {**case.differences(study), "random": [random_mse, np.mean(gain != 0)]}


def weighted_study(case, rng):
    study = case.start(rng)
    for _ in range(10):
        case.label(study, 50)
    whole = {name: [reading(study.estimate(name), case.true(name))] for name in ("accuracy", "f1")}
    return {"intervals": {**whole, "slices of race": case.slices(study, "race")}}


def forecast_study(case, rng, margins=(0.02, 0.01)):
    """Forecasts at 200 labels, and the labels with which the interval first got that narrow."""
    study = case.start(rng)
    n = sum(case.label(study, BATCH) for _ in range(8))
    forecasts = [n + study.forecast(margin=margin).n_more for margin in margins]
    path = []
    while not path or path[-1][1] > min(margins):
        n += case.label(study, queue_length(study._file) or BATCH) if path else 0
        result = study.estimate()
        path.append((n, (result.high - result.low) / 2))
    counts, reach = np.log(path).T
    needed = []
    for margin in np.log(margins):
        last = int(np.argmax(reach <= margin))
        around = [last, max(last - 1, 0)]  # between two looks, on a log scale
        needed.append(float(np.exp(np.interp(margin, reach[around], counts[around]))))
    return {"margins": margins, "forecasts": forecasts, "needed": needed}


def cases(folder):
    """Each case's repeats, what makes it, and what plays one study on it."""
    rival = {"model": "rival", "baseline": "prediction"}
    found = {
        "adult": (
            40,
            lambda: Case(*adult_with_rival(folder)),
            partial(checked_study, gates=("accuracy", "f1"), at_500=plain_intervals),
        ),
        "usps": (
            20,
            lambda: Case(*load(folder, "usps_to_mnist", 10_000)),
            partial(checked_study, gates=("accuracy", "macro_f1")),
        ),
        "overconfident": (50, lambda: Case(*adult_overconfident(folder)), checked_study),
        "reuters": (15, lambda: Case(*load(folder, "reuters_r8")), checked_study),
        "small_frame": (
            100,
            lambda: Case(*adult_overconfident(folder), "random", frame_size=1000),
            checked_study,
        ),
        "difference": (
            50,
            lambda: Case(*adult_with_rival(folder), aim_at_difference=True),
            partial(checked_study, at_500=aimed_difference, budget=500, **rival),
        ),
        "weighted": (
            60,
            lambda: Case(*adult_with_rival(folder), weight="views", aim_by="race"),
            weighted_study,
        ),
    }
    for name in ACCURACY_POOLS:
        make = partial(lambda name: Case(*load(folder, name, 20_000)), name)
        found[f"forecast_{name}"] = (5, make, forecast_study)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pools", type=Path)
    parser.add_argument("cases", nargs="*", help="Default: all.")
    parser.add_argument("--share", type=float, default=1.0, help="Of the usual repeats.")
    arguments = parser.parse_args()
    every = cases(arguments.pools)
    if not set(arguments.cases) <= set(every):
        parser.error(f"the cases are: {', '.join(every)}")
    RUNS.mkdir(parents=True, exist_ok=True)
    done, waiting = {}, []
    for name, (repeats, _, _) in every.items():
        (RUNS / name).touch()
        done[name] = [json.loads(line) for line in (RUNS / name).read_text().splitlines()]
        if name in (arguments.cases or every):
            rngs = range(len(done[name]), round(repeats * arguments.share))
            waiting += [(rng / repeats, name, rng) for rng in rngs]
    made = cache(lambda name: every[name][1]())
    with threadpool_limits(1):
        for _, name, rng in sorted(waiting):  # in turns, so that a stopped run has some of each
            start = time.process_time()
            result = every[name][2](made(name), rng)
            done[name].append({**result, "cpu_seconds": time.process_time() - start})
            with (RUNS / name).open("a") as file:
                print(json.dumps(done[name][-1]), file=file)
    tables.show({name: studies for name, studies in done.items() if studies}, BATCH)


if __name__ == "__main__":
    main()
