"""The papers' experiments. Each is a list of cases, and a function that yields a case's rows."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import product
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from fewlabels.inference.drawing import draw_round
from fewlabels.methods.papers.feature_vector import FeatureVector
from fewlabels.methods.papers.hashing.codes import code_of, stratification_error
from fewlabels.methods.papers.stratified import loop as stratified
from fewlabels.methods.registry import make_method
from fewlabels.records import History, Labels, Round
from fewlabels.simulation.experiment import Experiment
from fewlabels.snapshot.quantity import Quantity
from fewlabels.snapshot.targets import study_task
from fewlabels.study.create import make_plan

POOLS = (
    "adult_gbdt",
    "diamonds_rule",
    "fashion_svm",
    "flights_shift",
    "reuters_r8",
    "spam_svm",
    "usps_to_mnist",
)
WEIGHTED_POOLS = ("fashion_svm", "spam_svm")
POOL_ROWS = 10_000
LIGHTLY_SMOOTHED = "slogistic, gamma 0.1"
FIXED_SPLIT = "slogistic, fixed split"
HASHERS = ("seqproj", "bre", "slogistic")


@cache
def read_pool(folder, name, n_rows=POOL_ROWS):
    """A fixed uniform sample of a pool, with its seed rows; then the truth and the seed labels."""
    pool, truth, seed = (
        pq.read_table(folder / name / f"{part}.parquet") for part in ("pool", "truth", "seed")
    )
    kept = np.random.default_rng(0).permutation(pool.num_rows) < n_rows
    pool = pool.filter(kept | np.isin(pool["id"], seed["id"]))
    pool = pool.drop_columns([column for column in ["text"] if column in pool.column_names])
    return pool, truth.filter(np.isin(truth["id"], pool["id"])), seed


@cache
def seeded_experiment(folder, name):
    pool, truth, seed = read_pool(folder, name)
    weight = None
    if name in WEIGHTED_POOLS:  # 0.1 where the commoner class is predicted, and 0.9 elsewhere
        prediction = pool["prediction"].to_numpy()
        common = prediction == np.bincount(prediction).argmax()
        pool, weight = pool.append_column("weight", [np.where(common, 0.1, 0.9)]), "weight"
    experiment = Experiment(pool, truth, make_plan(labels=seed, weight=weight, rng=0))
    return experiment, experiment.true_value(experiment.measure(Quantity("accuracy")))


def cases(**choices):
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def loop_cases():
    papers = ("random", "proposal", "score-bins", "slogistic", FIXED_SPLIT, LIGHTLY_SMOOTHED)
    return [
        *cases(pool=POOLS, method=papers, repeat=range(20)),
        *cases(pool=POOLS, method=["auto"], repeat=range(20)),
    ]


def loop(folder, pool, method, repeat):
    """First paper, Figure 1: error against labels, from a biased seed."""
    experiment, truth = seeded_experiment(folder, pool)
    options = {"gamma": 0.1} if method == LIGHTLY_SMOOTHED else {}
    split = _fixed_split if method == FIXED_SPLIT else stratified._learning_half
    with (
        patch.object(stratified, "_learning_half", split),
        experiment.new_study(method.split(",")[0], repeat, options) as study,
    ):
        for budget in experiment.play(study, range(0, 501, 100), batch_size=10):
            default = study.estimate()
            published = np.nan if method == "auto" else study.estimate(estimator="published").value
            yield {
                "labels": budget,
                "default": default.value - truth,
                "published": published - truth,
                "covered": default.low <= truth <= default.high,
            }


def _fixed_split(labels, before, rng):
    """The other reading of the paper's split, in which a held-out label stays held out."""
    chosen = np.isin(labels.rows, before)
    new = np.arange(2 * len(before), len(chosen))
    chosen[rng.choice(new, len(new) // 2, replace=False)] = True
    return labels.where(chosen)


def stratifier_cases():
    return cases(pool=POOLS, size=(100, 200, 400), repeat=range(10))


def stratifiers(folder, pool, size, repeat):
    """First paper, Figure 2: the error from a part of the seed labels alone."""
    experiment, truth = seeded_experiment(folder, pool)
    seed = read_pool(folder, pool)[2]
    seed = seed.take(np.random.default_rng(repeat).choice(seed.num_rows, size, replace=False))
    plan = experiment.plan
    experiment.plan = replace(plan, seeds=make_plan(labels=seed).seeds)
    for method, bits in product(("random", "score-bins", *HASHERS), (2, 4, 6)):
        options = {} if method == "random" else {"bits": bits}
        with experiment.new_study(method, repeat, options) as study:
            error = study.estimate(estimator="published").value - truth
        yield {"method": method, "bits": bits, "error": error}
    experiment.plan = plan


def speed_cases():
    return [
        *cases(data=POOLS, size=(200, 2000), repeat=range(5)),
        *cases(data=["100 features"], size=[5000], repeat=range(5)),
        *cases(data=["800 features"], size=[100_000], repeat=[0]),
    ]


def speed(folder, data, size, repeat):
    """The hash learners alone, on uniform samples: their time, and the variance that they leave."""
    if data not in POOLS:  # in a new process each, whose peak memory is then the learner's
        for method in HASHERS:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                yield process.submit(_learn_made_up, method, size, data, repeat).result()
        return
    pool, truth, _ = read_pool(folder, data)
    with Experiment(pool, truth, make_plan(rng=0)).new_study("random", 0) as study:
        task = study_task(study._file.snapshot())
        right = _true_codes(study._file, truth) == task.outputs.prediction
        rows = np.random.default_rng(repeat).permutation(task.n_rows)
        x = FeatureVector.measure(task).of_rows(task.features(), task.outputs, rows)
    for method in HASHERS:
        yield _learn(method, x, right[rows].astype(float), size, repeat)


def _true_codes(file, truth):
    label_of = dict(zip(truth["id"].to_pylist(), truth["label"].to_pylist(), strict=True))
    code_of_class = {label: code for code, label in enumerate(file.settings.classes)}
    return np.array([code_of_class[label_of[id_]] for id_ in file.column("id").to_pylist()])


def _learn(method, x, right, size, repeat):
    learn, rng = make_method(method, {}).learn_planes, np.random.default_rng(repeat)
    learn(x[:8, :2], np.arange(8.0) % 2, 1, rng)  # so that no import is timed
    start = time.process_time()
    planes = learn(x[:size], right[:size], 4, rng)
    seconds = time.process_time() - start
    x, right = x[size:], right[size:]
    error = stratification_error(right, code_of(x @ planes[:, :-1].T + planes[:, -1] > 0))
    return {"method": method, "seconds": seconds, "variance_left": error / len(right) / right.var()}


def _learn_made_up(method, size, data, repeat):
    """Errors are likelier where either of two directions is high."""
    rng, n_features = np.random.default_rng(repeat), int(data.split()[0])
    x = rng.standard_normal((size + 5000, n_features), dtype=np.float32)
    directions = rng.standard_normal((n_features, 2), dtype=np.float32) / n_features**0.5
    right = (x @ directions).max(1) + 0.3 * rng.logistic(size=len(x)) < 1.3
    with threadpool_limits(1):
        result = _learn(method, x, right.astype(float), size, repeat)
    return {**result, "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


CLASS_METRICS = ("precision", "f1", "recall")
CLASS_BUDGETS = (50, 100, 200, 400)
CLASS_REPEATS = 200


def class_cases():
    return [
        *cases(pool=["reuters_r8"], code=range(8), metric=CLASS_METRICS),
        *cases(pool=["usps_to_mnist"], code=range(10), metric=CLASS_METRICS),
    ]


def classes(folder, pool, code, metric):
    """Second paper, Figures 1 to 3: one class against the rest, by the published estimators.

    With the model's own probabilities `q` never changes, so one fit serves every repeat.
    """
    table, truth, _ = read_pool(folder, pool)
    label = sorted(table["prediction"].unique().to_pylist())[code]
    experiment = Experiment(table, truth, make_plan(metric=metric, pos_label=label, rng=0))
    true_value = experiment.true_value(experiment.measure(Quantity(metric)))
    with experiment.new_study("random", 0) as study:
        task, values = study_task(study._file.snapshot()), _true_codes(study._file, truth)
    none, rng = _labels(np.empty(0, int), values), np.random.default_rng(code)
    for name in ("random", "proposal", "active-f"):
        method = make_method(name, {})
        fit = method.fit(task, none, None, rng)
        for budget in CLASS_BUDGETS:
            errors = np.empty(CLASS_REPEATS)
            for repeat in range(CLASS_REPEATS):
                rows, chance, scale = draw_round(fit.weights, task.frame.d > 0, budget, None, rng)
                round_ = Round(0, 0, none.rows, scale, rows, chance, budget, np.ones(budget, bool))
                labels = _labels(rows, values)
                history = History((task.frame,), (round_,), labels, none, [fit].__getitem__, 0)
                errors[repeat] = method.published(task, history, task.targets[0]).value - true_value
            defined = np.abs(errors[~np.isnan(errors)])
            yield {
                "label": label,
                "method": name,
                "labels": budget,
                "error": defined.mean(),
                "std_error": defined.std(ddof=1) / len(defined) ** 0.5,
                "undefined": 1 - len(defined) / CLASS_REPEATS,
            }


def _labels(rows, values):
    return Labels(rows, values[rows].astype(float), np.zeros(len(rows), bool))
