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
