"""Made-up pools with several models, systems or battles, each with its true labels."""

import numpy as np
import pyarrow as pa

import fewlabels as fl

JUDGED = {"judge": "judge", "scale": (1, 5), "system": "system", "item": "item"}
PAIRED = {"judge": "judge", "pair": ("answer_a", "answer_b"), "system": ("model_a", "model_b")}


def erring(truth, n_errors, rng, n_classes=4):
    """Predictions that are wrong on exactly so many rows."""
    wrong, said = rng.choice(len(truth), n_errors, replace=False), truth.copy()
    said[wrong] = (said[wrong] + rng.integers(1, n_classes, n_errors)) % n_classes
    return said


def models(accuracies, n_rows=1000, n_classes=4):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n_rows)
    said = [erring(truth, round(n_rows * (1 - one)), rng, n_classes) for one in accuracies]
    return {f"m{number}": one for number, one in enumerate(said)}, truth


def systems(means, n_items=150, flattered=None):
    """The judge adds 1.5 points to the `flattered` system."""
    rng = np.random.default_rng(0)
    system, item = np.divmod(np.arange(len(means) * n_items), n_items)
    quality = np.array(means)[system] + rng.normal(0, 0.6, n_items)[item]
    truth = np.clip(np.round(quality + rng.normal(0, 0.5, len(item))), 1, 5)
    judge = np.clip(truth + 1.5 * (system == flattered) + rng.normal(0, 0.5, len(item)), 1, 5)
    pool = {
        "system": [f"s{number}" for number in system],
        "item": item,
        "answer": [f"The answer in row {row} goes like this." for row in range(len(item))],
        "judge": judge.round(),
    }
    return pool, truth


def battles(strengths, n_rows=1500):
    rng = np.random.default_rng(0)
    first = rng.integers(len(strengths), size=n_rows)
    second = (first + rng.integers(1, len(strengths), n_rows)) % len(strengths)
    edge = np.array(strengths)[first] - np.array(strengths)[second] + rng.logistic(size=n_rows)

    def winner(edges):
        return np.where(np.abs(edges) < 0.4, "tie", np.where(edges > 0, "a", "b"))

    pool = {
        "model_a": [f"s{number}" for number in first],
        "model_b": [f"s{number}" for number in second],
        "answer_a": [f"One answer to question {row}" for row in range(n_rows)],
        "answer_b": [f"Another answer to question {row}" for row in range(n_rows)],
        "judge": winner(edge + rng.normal(0, 1, n_rows)),
    }
    return pool, winner(edge)


def study_of(pool, path=None, rng=0, **options):
    if "system" not in options:
        options.setdefault("prediction", "m*")
    return fl.create_study(path, pa.table(pool), rng=rng, **options)


def labeler(truth):
    return lambda rows: truth[rows["id"].to_numpy()].tolist()


def label(study, truth, *batches):
    for size in batches:
        rows = study.ask(size)
        study.tell(rows["id"], labeler(truth)(rows))
    return study


# Pools that invite a wrong decision. Each gives its columns, its labels and a study's options.
OF_MODELS = {"prediction": "m*", "best_within": 0.02}


def just_behind():
    """The worst case: choosing any of nine is wrong, by one row."""
    return *models([0.829] * 9 + [0.85]), OF_MODELS


def exact_ties():
    return *models([0.85] * 5 + [0.6]), OF_MODELS


def copies():
    pool, truth = models([0.82, 0.85])
    return pool | {f"m{number}": pool["m0"] for number in range(2, 10)}, truth, OF_MODELS


def shared_error():
    """A crowd errs together on 6% of rows. The best is alone there, and on its own errors."""
    pool, truth = models([0.97] * 9 + [0.94])
    for name in list(pool)[:-1]:
        pool[name][:60] = (truth[:60] + 1) % 4
    return pool, truth, OF_MODELS


def many_useless():
    """Twenty guess, and half of those guess alike."""
    pool, truth = models([0.25] * 10 + [0.82, 0.85])
    return pool | {f"m{number}": pool["m0"] for number in range(12, 22)}, truth, OF_MODELS


def few_differences():
    """The best differs from a crowd of copies on 12 rows of 2,000, and is right on all."""
    pool, truth = models([0.85], n_rows=2000)
    better, wrong = pool["m0"].copy(), np.flatnonzero(pool["m0"] != truth)[:12]
    better[wrong] = truth[wrong]
    pool |= {"m1": pool["m0"], "m2": pool["m0"], "m3": better}
    return pool, truth, OF_MODELS | {"best_within": 0.005}


def flattering_judge():
    return *systems([3.2, 3.4, 3.0, 2.5], flattered=0), JUDGED | {"best_within": 0.1}


def close_battles():
    return *battles([0.6, 0.3, 0.3, -0.5]), PAIRED | {"best_within": 0.03}


HARD = {
    "Nine just too far behind": just_behind,
    "Exact ties": exact_ties,
    "Copies of a runner-up": copies,
    "A crowd that shares an error": shared_error,
    "Many useless models": many_useless,
    "Few rows that differ": few_differences,
    "A judge that favours one system": flattering_judge,
    "Close battles": close_battles,
}
